// A word's neighbours. A click moves on to one of them.

import { address, go } from "../address.js";
import { ask } from "../api.js";
import { h, heading, put } from "../dom.js";
import {
  attributes,
  barColumn,
  chips,
  countColumns,
  describe,
  hitTable,
  labelled,
  name,
  nounOf,
  numberColumn,
  toWords,
  unknown,
} from "../entries.js";
import { counted, moment, whole } from "../format.js";
import { resolveTyped, searchBox } from "../search-box.js";
import { empty, fillRegion } from "../states.js";

const FEW = 15;
const MANY = 100;
const TRAIL = 12;

const fact = (term, value) => h("div", {}, h("dt", {}, term), h("dd", {}, value));

function welcome(overview, noun) {
  return h(
    "div.columns",
    {},
    h(
      "section.card",
      {},
      h("h2", {}, "Start anywhere"),
      h("p.note", {}, `Pick one, or search for any ${noun} above.`),
      chips(overview.examples),
    ),
    h(
      "aside.card",
      {},
      h("h2", {}, `Version ${overview.version}`),
      h(
        "dl.facts",
        {},
        fact(noun === "item" ? "Items" : "Words", whole(overview.size)),
        fact("Dimensions", overview.dim),
        fact("Made", moment(overview.created)),
        fact("Space", h("code", {}, overview.space)),
      ),
    ),
  );
}

function about(entry, overview, noun) {
  const facts = entry.count
    ? [
        fact("Occurrences", whole(entry.count)),
        fact("By frequency", `${whole(entry.rank)} of ${whole(overview.size)}`),
      ]
    : !entry.is_new && fact("Place", `${whole(entry.rank)} of ${counted(overview.size, noun)}`);
  return h(
    "section.card.about",
    {},
    h("h2.headword", { tabindex: -1 }, name(entry)),
    h(
      "dl.facts",
      {},
      facts,
      attributes(entry).map((pair) => fact(...pair)),
    ),
    h(
      "p.actions",
      {},
      h("a.button", { href: address("map", { q: entry.word }) }, "Show on the map"),
      noun === "item" &&
        h("a.button", { href: address("items", { item: entry.word }) }, "What comes next"),
    ),
  );
}

export function words(model) {
  const noun = nounOf(model);
  const prompt = model.labelled
    ? "Search by title or id"
    : `Search for ${noun === "item" ? "an item" : "a word"}`;
  const box = searchBox(prompt, (q) => go("words", { q }));
  const region = h("div.results");
  let trail = [];

  async function neighbors(q, k, overview, signal) {
    const body = { queries: [{ words: [q] }], k, spelling: overview.spelling };
    const [{ results }, entries] = await Promise.all([
      ask("neighbors", { body, signal }),
      describe([q], signal),
    ]);
    const [{ hits = [], keys, spelled = [], miss }] = results;
    if (miss) return unknown(q, overview, toWords, signal);
    const entry = entries.get(keys[0]);
    const earlier = trail.filter(({ word }) => word !== keys[0]);
    trail = [entry, ...earlier].filter(Boolean).slice(0, TRAIL);

    const shown = await labelled(hits, overview, signal);
    const columns = [barColumn((hit) => hit.score), numberColumn("Cosine"), ...countColumns(hits)];
    const more =
      k === FEW &&
      hits.length === k &&
      h("a.more", { href: address("words", { q, more: 1 }) }, `Show ${MANY}`);
    const table = hits.length
      ? hitTable(shown, spelled.length ? "Nearest by its spelling" : `Nearest ${noun}s`, columns)
      : empty("No neighbours", h("p", {}, `No other ${noun} has a direction to compare with.`));
    // The link that shows more gives its focus to the first of them.
    if (k === MANY) table.querySelectorAll("tbody a")[FEW]?.setAttribute("data-focus", "");
    return h(
      "div.columns.lead-aside",
      {},
      entry
        ? about(entry, overview, noun)
        : h("div.card.about", {}, await unknown(q, overview, toWords, signal)),
      h("section.card.flush.neighbors", {}, table, more),
      earlier.length > 0 && h("section.card.trail", {}, h("h2", {}, "Seen before"), chips(earlier)),
    );
  }

  return {
    element: h(
      "div.page",
      {},
      heading(noun === "item" ? "Similar items" : "Words"),
      put(h("div.hero"), box.element),
      region,
    ),
    fields: { q: box.input },
    result: (params) => !params.has("more") && region,
    load: (params, signal, overview) =>
      fillRegion(region, signal, async () => {
        const q = (await resolveTyped(["q"], overview, signal)).get("q");
        const k = params.has("more") ? MANY : FEW;
        return q ? neighbors(q, k, overview, signal) : welcome(overview, noun);
      }),
  };
}
