// A history of items, and what a sequence model expects to follow it.

import { address, go, here, withParams } from "../address.js";
import { ask } from "../api.js";
import { h, heading, put } from "../dom.js";
import {
  barColumn,
  chips,
  countColumns,
  describe,
  hitTable,
  name,
  numberColumn,
  title,
} from "../entries.js";
import { resolveTyped, searchBox } from "../search-box.js";
import { setFilters } from "../set-filters.js";
import { empty, fillRegion } from "../states.js";

const PREDICTIONS = 15;
const HORIZONS = {
  next: { name: "Next", title: "Likely next" },
  later: { name: "Later", title: "Likely in the coming weeks" },
};

const currentHistory = () => here().params.getAll("item");
const horizonOf = (params) => (params.get("horizon") === "later" ? "later" : "next");
const withHistory = (item) => address("items", withParams({ item }));

/** Predictions never repeat an item of the history, so a second click adds nothing. */
function extendedBy(item) {
  const history = currentHistory();
  return withHistory(history.includes(item) ? history : [...history, item]);
}

function horizonLinks(params) {
  return Object.entries(HORIZONS).map(([horizon, { name }]) => {
    const href = address("items", withParams({ horizon: horizon === "later" && horizon }));
    return h("a", { href, "aria-current": horizon === horizonOf(params) && "true" }, name);
  });
}

export function items(model) {
  const box = searchBox(model.labelled ? "Add by title or id" : "Add an item", (item) => {
    box.input.value = "";
    if (item) go("items", withParams({ item: [...currentHistory(), item] }));
  });
  const steps = h("ol.history");
  const clear = h("a.small", {}, "Clear the history");
  const horizons = h("nav.switch", { "aria-label": "Horizon" });
  const filters = setFilters("items");
  const region = h("div");
  const main = h("div", {}, horizons, region);
  const described = new Map(); // every item seen so far, so that a title shows before any reply
  const entryOf = (word) => described.get(word) ?? { word };

  /** Brings the history and every link up to the address, as the results may take a while. */
  function showAddress(params) {
    const history = params.getAll("item");
    const focused = [steps, clear].some((part) => part.contains(document.activeElement));
    const rows = history.map((_, place) => {
      const href = withHistory(history.toSpliced(place, 1));
      return h("li", {}, h("span"), h("a.icon", { href }, "×"));
    });
    put(steps, rows);
    nameSteps(history, []);
    Object.assign(clear, { href: withHistory([]), hidden: !history.length });
    if (focused) box.input.focus({ preventScroll: true });
    const hadFocus = horizons.contains(document.activeElement);
    put(horizons, horizonLinks(params));
    if (hadFocus) horizons.querySelector("[aria-current]").focus();
    for (const link of region.querySelectorAll("[data-key]"))
      link.href = extendedBy(link.dataset.key);
  }

  /** In place, since a click on a link that is replaced midway is lost. */
  function nameSteps(history, unknown) {
    history.map(entryOf).forEach((entry, place) => {
      const [text, remove] = steps.children[place].children;
      const badge = h("span.badge.failed", {}, "unknown, skipped");
      put(text, name(entry), unknown.includes(entry.word) && [" ", badge]);
      remove.ariaLabel = `Remove ${title(entry)}`;
    });
  }

  function reason({ because = [] }) {
    const causes = because.map((word, place) => [
      place > 0 && " · ",
      h("bdi", {}, title(entryOf(word))),
    ]);
    return causes.length > 0 && h("p.because", {}, "Because of ", causes);
  }

  async function predictions(overview, signal) {
    const params = await resolveTyped(["item"], overview, signal);
    const [history, horizon] = [params.getAll("item"), horizonOf(params)];
    nameSteps(history, []);
    if (!history.length)
      return empty(
        "The history is empty",
        h("p", {}, "Add what someone chose, or start from one of these."),
        chips(overview.examples, extendedBy),
      );
    const body = {
      histories: [{ items: history }],
      k: PREDICTIONS,
      horizon,
      explain: true,
      filter: filters.of(params),
    };
    const reply = await ask("predict", { body, signal });
    const [{ hits = [], unknown = [], popular }] = reply.results;
    const entries = await describe([...history, ...hits.map((hit) => hit.word)], signal);
    entries.forEach((entry, word) => described.set(word, entry));
    nameSteps(history, unknown);
    if (!hits.length)
      return empty("No item is left", h("p", {}, "The history and the filters rule them all out."));
    // Scores are logarithms, so a bar shows each item's odds against the first.
    const columns = [
      barColumn((hit) => Math.exp(hit.score - hits[0].score)),
      numberColumn("Score"),
      ...countColumns(hits),
    ];
    const shown = hits.map((hit) => ({ ...entryOf(hit.word), ...hit }));
    const last = h("bdi", {}, title(entryOf(history.at(-1))));
    const note = popular
      ? "The model knows no item of this history."
      : ["After ", last, ". Choose one to add it to the history."];
    return h(
      "section.card.flush.predictions",
      {},
      h(
        "header",
        {},
        h("h2", { tabindex: -1 }, popular ? "The most popular items" : HORIZONS[horizon].title),
        h("p.note", {}, note),
      ),
      hitTable(shown, "Item", columns, extendedBy, reason),
    );
  }

  const side = h(
    "section.card.stacked",
    {},
    h(
      "div",
      {},
      h("h2", {}, "History"),
      h("p.note", {}, "Oldest first. Later items count for more."),
    ),
    box.element,
    steps,
    clear,
    filters.element,
  );
  return {
    element: h(
      "div.page",
      {},
      heading("Items"),
      h("div.columns.lead-aside.results", {}, side, main),
    ),
    // Whoever is working in the side panel stays there.
    result: (params) => params.has("item") && !side.contains(document.activeElement) && main,
    load(params, signal, overview) {
      showAddress(params);
      filters.show(params, signal);
      return fillRegion(region, signal, () => predictions(overview, signal));
    },
  };
}
