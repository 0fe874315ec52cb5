// Light or dark: the system's choice, until the reader makes one. Canvases listen for "themechange" on the document.

function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const button = html("button", { id: "theme", type: "button" });
  const setDark = (/** @type {boolean} */ dark) => {
    document.documentElement.dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
    button.setAttribute("aria-label", `Use the ${dark ? "light" : "dark"} theme`);
    document.dispatchEvent(new Event("themechange"));
  };
  button.addEventListener("click", () => setDark(document.documentElement.dataset.theme !== "dark"));
  system.addEventListener("change", () => setDark(system.matches));
  setDark(system.matches);
  return button;
}

const SERIES_COLORS = 6;

/** The name of a kernel's colour, the same all over the page. The shorter kernels share one.
 * @param {number} number */
function seriesColor(number) {
  return number < SERIES_COLORS ? `--series-${number}` : "--series-rest";
}
