// Links within the page. A target is in the address, so the back button works and a link can be passed on.

const TARGET_KEYS = /** @type {const} */ (["kernel", "shape", "file", "line", "at"]);

/** @param {Target} target */
function addressOf(target) {
  const pairs = TARGET_KEYS.filter((key) => target[key] != null).map((key) => `${key}=${target[key]}`);
  return `#${pairs.join("&")}`;
}

/** Null for the address of a section.
 * @param {string} address */
function targetOf(address) {
  const pairs = new URLSearchParams(address.slice(1));
  /** @type {Target} */
  const target = {};
  for (const key of TARGET_KEYS) if (/^\d+$/.test(pairs.get(key) ?? "")) target[key] = Number(pairs.get(key));
  return Object.keys(target).length ? target : null;
}

/** @param {Overview} report @param {number} kernel */
function kernelLink(report, kernel) {
  const { name, full_name } = report.kernels[kernel];
  return html("a", { class: "name", href: addressOf({ kernel }), title: full_name !== name && full_name }, name);
}

/** @param {Overview} report @param {Place} place */
function placeName(report, place) {
  return `${report.files[place.file].name}:${place.line}`;
}

/** @param {Overview} report @param {Target & Place} target */
function lineLink(report, target) {
  return html("a", { class: "name place", href: addressOf(target) }, placeName(report, target));
}
