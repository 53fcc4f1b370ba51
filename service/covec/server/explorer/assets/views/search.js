// A search of a document model, by its three methods side by side.

import { address, go, withParams } from "../address.js";
import { ask } from "../api.js";
import { form, h, heading } from "../dom.js";
import { counted, prose, score, visible } from "../format.js";
import { setFilters } from "../set-filters.js";
import { empty, fillRegion } from "../states.js";

const METHODS = {
  hybrid: { name: "Hybrid", says: "Both together, which is the default." },
  vectors: { name: "Vectors", says: "By meaning, whether or not a word is shared." },
  words: { name: "Words", says: "By the shared words alone, with BM25." },
};

const toSimilar = (like) => address("search", withParams({ q: null, like }));
const toMap = (q) => address("map", { q });

/** `parts` alternate between plain text and matching words. */
const marked = (parts) =>
  parts.map((text, place) => (place % 2 ? h("mark", {}, prose(text)) : prose(text)));

function hit({ id, label, score: value, parts }) {
  return h(
    "li",
    { "data-id": id },
    h("p.source", {}, h("bdi.name", {}, visible(label ?? id)), h("span.number", {}, score(value))),
    h("p.passage", { dir: "auto" }, marked(parts)),
    h(
      "p.small.links",
      {},
      h("a", { href: toSimilar(id) }, "More like this"),
      h("a", { href: toMap(id) }, "On the map"),
    ),
  );
}

function column({ method, hits }) {
  const { name, says } = METHODS[method];
  return h(
    "section.card.flush.solver.method",
    {},
    h("header", {}, h("h2", { tabindex: -1 }, name), h("p.note", {}, says)),
    hits.length ? h("ol.documents", {}, hits.map(hit)) : h("p.note.padded", {}, "No hit."),
  );
}

function original(id, text) {
  return h(
    "section.card.original",
    {},
    h("h2", { tabindex: -1 }, "More like ", h("bdi", {}, visible(id))),
    h("p.passage", { dir: "auto", tabindex: 0 }, prose(text)),
  );
}

/** Pointing at a document shows where the other methods rank it. */
function highlightTwins(columns) {
  const highlight = ({ type, target }) => {
    const id = type !== "pointerleave" && target.closest("[data-id]")?.dataset.id;
    for (const row of columns.querySelectorAll("[data-id]"))
      row.classList.toggle("twin", row.dataset.id === id);
  };
  for (const type of ["pointerover", "pointerleave", "focusin"])
    columns.addEventListener(type, highlight);
  return columns;
}

async function results(body, signal) {
  const { rankings, unknown, text } = await ask("rankings", { body, signal });
  const words = unknown.map((word, place) => [place > 0 && ", ", h("bdi", {}, visible(word))]);
  const note = words.length > 0 && ["No document has: ", words, "."];
  if (note && rankings.every(({ hits }) => !hits.length))
    return empty("Nothing was found", h("p", {}, note));
  return [
    body.like && original(body.like, text),
    note && h("p.callout", {}, note),
    highlightTwins(h("div.solvers", {}, rankings.map(column))),
  ];
}

function welcome({ size, version, examples }) {
  const links = examples.map(({ word, label }) =>
    h("li", {}, h("a.chip", { href: toSimilar(word) }, h("bdi", {}, prose(label || word)))),
  );
  return empty(
    `Version ${version} has ${counted(size, "document")}`,
    h("p", {}, "Search them above, or find more like one of these."),
    h("ul.chips", {}, links),
  );
}

export function search() {
  const input = h("input", {
    type: "text",
    dir: "auto",
    placeholder: "Search the documents",
    autocomplete: "off",
    enterkeyhint: "search",
    "aria-label": "Search the documents",
  });
  const submit = () => go("search", withParams({ q: input.value.trim(), like: null }));
  const question = form(".hero.query", submit, input, h("button.primary", {}, "Search"));
  const filters = setFilters("search");
  const region = h("div.results");
  return {
    element: h("div.page", {}, heading("Search"), question, filters.element, region),
    fields: { q: input },
    result: () => region,
    load(params, signal, overview) {
      filters.show(params, signal);
      const [query, like] = [params.get("q"), params.get("like")];
      const body = { ...(like ? { like } : { query }), ...filters.of(params) };
      return fillRegion(region, signal, () =>
        query || like ? results(body, signal) : welcome(overview),
      );
    },
  };
}
