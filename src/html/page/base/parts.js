// Unpacks the page's data. src/html/parts.h describes the parts.

/** @type {Map<string, Promise<any>>} */
const loadedParts = new Map();

/** The page starts to draw while the browser still reads the parts that follow the overview. */
const allPartsRead = new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));

/** Newer browsers have a faster way.
 * @param {string} text @returns {Uint8Array} */
function decodeBase64(text) {
  if ("fromBase64" in Uint8Array) return /** @type {any} */ (Uint8Array).fromBase64(text);
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return bytes;
}

/** @param {Element} element */
function inflate(element) {
  const bytes = decodeBase64(element.textContent ?? "");
  const inflater = new /** @type {any} */ (window).DecompressionStream("deflate");
  return new Response(/** @type {any} */ (new Blob([bytes]).stream()).pipeThrough(inflater));
}

/** Null if the page lacks the part.
 * @param {string} kind @param {number} [number] */
function loadJson(kind, number = 0) {
  const id = `${kind}-${number}`;
  const load = async () => {
    if (kind !== "overview") await allPartsRead;
    const element = document.getElementById(id);
    if (!element) return null;
    return element.getAttribute("type") === "application/json"
      ? JSON.parse(element.textContent ?? "")
      : inflate(element).json();
  };
  const part = loadedParts.get(id) ?? load();
  loadedParts.set(id, part);
  return part;
}

/** @param {string} kind */
async function loadBytes(kind) {
  await allPartsRead;
  const element = document.getElementById(`${kind}-0`);
  return element && new Uint8Array(await inflate(element).arrayBuffer());
}
