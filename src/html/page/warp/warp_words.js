// What the picture of a warp says in words.

/** @param {Warp} warp @param {number} cost */
function costWords(warp, cost) {
  return warp.passes ? plural(cost, "pass", "passes") : plural(cost, "sector");
}

/** The bytes that the lanes want, and those that the request moves or, in shared memory, could.
 * @param {Warp} warp */
function warpBytes(warp) {
  const wanted = new Set(activeLanes(warp).map(({ offset }) => offset)).size * warp.size;
  return { wanted, moved: warp.cost * (warp.passes ? LINE_BYTES : SECTOR_BYTES) };
}

/** How the lanes' addresses follow one another.
 * @param {Warp} warp */
function patternWords(warp) {
  const lanes = activeLanes(warp);
  const lead = `${lanes.length === LANES ? "Each lane" : `${plural(lanes.length, "lane is", "lanes are")} active, and each`} ${warp.verb} ${plural(warp.size, "byte")}`;
  const steps = lanes.slice(1).map(({ offset }, i) => offset - lanes[i].offset);
  const times = (/** @type {number} */ step) => steps.filter((other) => other === step).length;
  const [step] = [...steps].sort((a, b) => times(b) - times(a));
  if (step === undefined) return `${lead}.`;
  if (2 * times(step) < steps.length) return `${lead}, with no regular step from one lane to the next.`;
  const spacing =
    step === 0
      ? "at the same address"
      : Math.abs(step) === warp.size
        ? "side by side"
        : `${plural(Math.abs(step), "byte")} apart`;
  return `${lead}. ${times(step) === steps.length ? "Neighbours" : "Most neighbours"} are ${spacing}.`;
}

/** Where one lane lands, and with whom.
 * @param {Warp} warp @param {number} lane @param {number[]} peers with itself */
function laneWords(warp, lane, peers) {
  const offset = warp.offsets[lane];
  if (offset == null) return `Lane ${lane} takes no part in this request.`;
  const lead = `Lane ${lane} ${warp.verb} ${plural(warp.size, "byte")} at +${formatWhole(offset)}`;
  const others = plural(peers.length - 1, "other lane");
  if (warp.passes) {
    const place = `${lead}, in bank ${Math.floor(offset / BANK_BYTES) % BANKS}`;
    return `${place}, ${peers.length > 1 ? `like ${others}` : "which it has to itself"}. Pass ${warp.passes[lane] + 1} of ${passCount(warp)} serves it.`;
  }
  const unused = SECTOR_BYTES - new Set(peers.map((peer) => warp.offsets[peer])).size * warp.size;
  const company = peers.length > 1 ? `It shares its sector with ${others}` : "It has a sector to itself";
  return `${lead}. ${company}, and ${unused ? `${unused} of its 32 bytes go` : "no byte goes"} unused.`;
}
