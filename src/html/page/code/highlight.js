// Colours one line of CUDA, Python or PTX. It sees no other line, so it takes one that starts with "* " for a comment.

const CODE_TOKENS = new RegExp(
  [
    /(?<comment>\/\/.*|\/\*.*?(?:\*\/|$)|^\s*\*(?:\/|\s.*|$)|#\s.*)/,
    /(?<string>"(?:\\.|[^"\\])*")/,
    /(?<builtin>\b(?:threadIdx|blockIdx|blockDim|gridDim|warpSize|__\w+)\b|%(?:n?tid|n?ctaid|laneid)[.\w]*)/,
    /(?<keyword>^\s*#\w+|\b(?:auto|bool|break|case|char|class|const|constexpr|continue|def|do|double|else|enum|extern|float[234]?|for|if|inline|int[234]?|long|namespace|return|short|size_t|sizeof|static|struct|switch|template|typename|unsigned|using|void|volatile|while)\b(?!\.))/,
    /(?<number>(?<![\w%$.])\d[\w.]*)/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** @param {string} line */
function highlighted(line) {
  /** @type {Child[]} */
  const pieces = [];
  let end = 0;
  for (const { 0: token, index = 0, groups = {} } of line.matchAll(CODE_TOKENS)) {
    pieces.push(
      line.slice(end, index),
      html("span", `token-${Object.keys(groups).find((kind) => groups[kind])}`, token),
    );
    end = index + token.length;
  }
  return [pieces, line.slice(end)];
}

/** @param {string} instruction */
function highlightedPtx(instruction) {
  const [, guard = "", mnemonic = "", operands = ""] = /^(@\S+ )?([^\s;]*)(.*)$/s.exec(instruction) ?? [];
  return [guard, html("span", "token-keyword", mnemonic), highlighted(operands)];
}
