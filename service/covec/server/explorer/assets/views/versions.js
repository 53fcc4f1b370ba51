// The store's lineage, and the comparison of any two versions.

import { address, amend, go, here } from "../address.js";
import { askStore, whenReady } from "../api.js";
import { h, heading, put, setOptions } from "../dom.js";
import { nounOf } from "../entries.js";
import { counted, duration, moment } from "../format.js";
import { showVersions } from "../shell.js";
import { empty, fillRegion, keepFresh } from "../states.js";

const REFRESH_MS = 2000;
const MADE_BY = {
  train: "Trained",
  update: "Updated",
  import: "Imported",
  regauge: "Regauged",
  baseline: "Baseline",
};

const CHECKS = {
  rejected: ["rejected", "rejected"],
  running: ["running", "being checked"],
  unfinished: ["interrupted", "check unfinished"],
};

function badges({ version, check, was_current }, current) {
  const badge = (kind, text) => h(`span.badge.${kind}`, {}, text);
  const objection = CHECKS[check];
  return [
    version === current && badge("succeeded", "current"),
    objection ? badge(...objection) : !was_current && badge("plain", "not promoted"),
  ];
}

function lineageEntry(version, { current, versions }, pair, noun) {
  const { version: number, parent } = version;
  const isHeld = versions.some((each) => each.version === parent);
  const from = parent && ` from ${parent}${isHeld ? "" : " (pruned)"}`;
  return h(
    `li${pair.includes(number) ? ".compared" : ""}`,
    {},
    h(
      "p.title",
      {},
      h(
        "a",
        { href: address("words", {}, { model: here().model, version: number }) },
        `Version ${number}`,
      ),
      badges(version, current),
    ),
    h(
      "p.note",
      {},
      MADE_BY[version.origin] ?? version.origin,
      from,
      ` · ${moment(version.created)}`,
    ),
    h("p.note", {}, `${counted(version.size, noun)} · ${counted(version.dim, "dimension")}`),
    isHeld &&
      h(
        "a.small",
        { href: address("versions", { old: parent, new: number }) },
        `Compare with ${parent}`,
      ),
  );
}

/** Newest first, with a heading wherever the coordinates change. */
function lineage(listed, pair, noun) {
  const runs = [];
  for (const version of listed.versions.toReversed()) {
    if (runs.at(-1)?.[0].space === version.space) runs.at(-1).push(version);
    else runs.push([version]);
  }
  return runs.map((run) => [
    h("h3.space", {}, "Space ", h("code", {}, run[0].space)),
    h(
      "ol.lineage",
      {},
      run.map((version) => lineageEntry(version, listed, pair, noun)),
    ),
  ]);
}

/** Unless the address says otherwise: the newest against the current one, or against its parent. */
function chosenPair(params, { versions, current }) {
  const numbers = versions.map((each) => each.version);
  const newest = versions.at(-1);
  const before = [current, newest.parent, numbers.at(-2)].find(
    (n) => n !== newest.version && numbers.includes(n),
  );
  return [Number(params.get("old")) || before, Number(params.get("new")) || newest.version];
}

function download(page, name) {
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** The server renders the comparison, as it does for `covec diff --html`, with all text escaped. */
function adopt(section, noun) {
  const { body } = new DOMParser().parseFromString(section, "text/html");
  for (const word of body.querySelectorAll("a[data-word]")) {
    const { version } = word.dataset;
    const q = decodeURIComponent(word.dataset.word);
    const [view, params] = noun === "document" ? ["search", { like: q }] : ["words", { q }];
    word.href = address(view, params, { model: here().model, version });
  }
  return [...body.children];
}

/** A link to the comparison that matters now, if a version is newer than both that are shown. */
function newerLink(listed, pair) {
  const [old, newest] = chosenPair(new URLSearchParams(), listed);
  if (!old || newest <= Math.max(...pair)) return null;
  const href = address("versions", { old, new: newest });
  return h(
    "p.callout.newer",
    {},
    `Version ${newest} is newer than both of these. `,
    h("a", { href }, `Compare ${old} with ${newest}`),
  );
}

export function versions(overview) {
  const noun = nounOf(overview);
  const pick = () => go("versions", { old: selects[0].value, new: selects[1].value });
  const selects = [0, 1].map(() => h("select", { onchange: pick }));
  const save = h("span.save");
  const toolbar = h(
    "div.toolbar",
    { hidden: true },
    h("label", {}, "Compare", selects[0]),
    h("label", {}, "with", selects[1]),
    save,
  );
  const side = h("aside.card.history-card", { hidden: true, "aria-label": "Lineage" });
  const [stale, newer] = [0, 1].map(() => h("div", { role: "status" }));
  const region = h("div");
  const main = h("div", {}, newer, toolbar, region);
  let listed = null;
  let compared = null; // the pair whose comparison is shown, and its signature

  /** Shows the lineage, and gives the numbers of the versions to compare. */
  function showLineage() {
    showVersions({ lineage: listed });
    side.hidden = !listed.versions.length;
    toolbar.hidden = listed.versions.length < 2;
    const pair = listed.versions.length ? chosenPair(here().params, listed) : [];
    put(side, h("h2", {}, "Lineage"), lineage(listed, pair, noun));
    put(newer, pair[0] && newerLink(listed, pair));
    const options = listed.versions.map(({ version }) => [version, `version ${version}`]);
    selects.forEach((select, place) => setOptions(select, options, pair[place]));
    return pair;
  }

  const entryOf = (number) => listed.versions.find(({ version }) => version === number);
  /** Changes whenever what a comparison says may have changed. */
  const signature = (pair) =>
    JSON.stringify(pair.map((number) => [number, entryOf(number), number === listed.current]));

  async function comparison([old, latest], signal, waiting) {
    if (!latest)
      return empty(
        "No version yet",
        h("p", {}, h("a", { href: address("jobs") }, "See the store's jobs")),
      );
    if (!old)
      return empty(
        "Nothing to compare yet",
        h("p", {}, "After ", h("code", {}, "covec update"), " you can see here what changed."),
      );
    if (old === latest) return empty("Choose two different versions");
    const absent = [old, latest].find((number) => !entryOf(number));
    if (absent)
      return empty(`The store has no version ${absent}`, h("p", {}, "It may have been pruned."));
    // So that the address still means this pair when there are later versions.
    amend({ old, new: latest });
    const { section, page } = await whenReady(
      () => askStore("comparison", { query: { old, new: latest }, signal }),
      signal,
      (seconds) =>
        seconds > 0.3 && waiting(`Comparing versions ${old} and ${latest}…`, duration(seconds)),
    );
    const onclick = () => download(page, `${here().model}-${old}-${latest}.html`);
    put(save, h("button", { type: "button", onclick }, "Save as HTML"));
    return adopt(section, noun);
  }

  function showComparison(signal, fetchLineage) {
    compared = null;
    put(save);
    return fillRegion(region, signal, async (waiting) => {
      await fetchLineage?.();
      const pair = showLineage();
      const content = await comparison(pair, signal, waiting);
      compared = { pair, signature: signature(pair) };
      return content;
    });
  }

  async function refresh(options) {
    const before = JSON.stringify(listed);
    listed = await askStore("versions", options);
    if (compared && before === JSON.stringify(listed)) return;
    if (signature(showLineage()) !== compared?.signature) await showComparison(options.signal);
  }

  return {
    element: h(
      "div.page",
      {},
      heading("Versions"),
      stale,
      h("div.columns.lead-aside.results.versions", {}, side, main),
    ),
    result: () => main,
    load(params, signal) {
      put(stale);
      // One pair's verdict must never stand under another pair's name.
      if (String(compared?.pair) !== `${params.get("old")},${params.get("new")}`) put(region);
      return showComparison(signal, async () => (listed = await askStore("versions", { signal })));
    },
    watch: (signal) => keepFresh(stale, signal, () => REFRESH_MS, refresh),
  };
}
