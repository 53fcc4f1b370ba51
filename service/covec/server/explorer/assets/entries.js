// Words and items as the views show them: by their label where they have one.

import { address } from "./address.js";
import { ask } from "./api.js";
import { bar, h } from "./dom.js";
import { score, visible, whole } from "./format.js";
import { empty } from "./states.js";

/** The label, count and rank of each word that the version knows, by word. */
export async function describe(words, signal) {
  const entries = await ask("entries", { body: { words }, signal });
  return new Map(entries.map((entry) => [entry.word, entry]));
}

/** The hits, each with its label and what the catalogue says of it. */
export async function labelled(hits, overview, signal) {
  if (!hits.length || (overview.kind === "text" && !overview.labelled)) return hits;
  const entries = await describe(
    hits.map((hit) => hit.word),
    signal,
  );
  return hits.map((hit) => ({ ...entries.get(hit.word), ...hit }));
}

export const title = ({ word, label }) => visible(label || word);

export const name = (entry) => [
  h("bdi.name", {}, title(entry)),
  entry.label && [" ", h("bdi.id", {}, visible(entry.word))],
  entry.is_new && [" ", h("span.badge.new", { title: "It has no event yet" }, "new")],
];

/** What the stored catalogue says of an item, beside its title. */
export const attributes = ({ attributes = {} }) =>
  Object.entries(attributes).map(([column, values]) => [
    visible(column),
    visible(values.join(", ")),
  ]);

function attributeLine(entry) {
  const parts = attributes(entry).map(([column, text]) => h("bdi", { title: column }, text));
  return parts.length > 0 && h("p.attributes", {}, parts);
}

const NOUNS = { text: "word", sequences: "item", documents: "document" };
export const nounOf = (overview) => NOUNS[overview?.kind ?? "text"];

export const toWords = (word) => address("words", { q: word });

const entryLink = (selector, { word }, link, content) =>
  h(selector, { href: link(word), "data-key": word }, content);

export const chips = (entries, link = toWords) =>
  h(
    "ul.chips",
    {},
    entries.map((entry) =>
      h("li", {}, entryLink("a.chip", entry, link, h("bdi", {}, title(entry)))),
    ),
  );

/**
 * A table of hits. Each of `columns` is a heading, and a function from a hit to its cell.
 * `note(hit)` goes under a hit's name.
 */
export function hitTable(hits, noun, columns, link = toWords, note = null) {
  const head = columns.map(({ heading, kind }) => h(`th.${kind}`, { scope: "col" }, heading));
  const rows = hits.map((hit) =>
    h(
      "tr",
      {},
      h(
        "th",
        { scope: "row" },
        entryLink("a", hit, link, name(hit)),
        attributeLine(hit),
        note?.(hit),
      ),
      columns.map(({ cell, kind }) => h(`td.${kind}`, {}, cell(hit))),
    ),
  );
  const header = h("tr", {}, h("th", { scope: "col" }, noun), head);
  return h("table.hits", {}, h("thead", {}, header), h("tbody", {}, rows));
}

export const numberColumn = (heading, key = "score") => ({
  heading,
  kind: "number",
  cell: (hit) => score(hit[key]),
});
export const barColumn = (share) => ({
  heading: "",
  kind: "meter",
  cell: (hit) => bar(share(hit)),
});

/** No column where the version has no frequencies. */
export const countColumns = (hits) =>
  hits.some((hit) => hit.count)
    ? [{ heading: "Count", kind: "number.quiet", cell: (hit) => whole(hit.count) }]
    : [];

/** What to say of a word that the version lacks, with the nearest that it has. */
export async function unknown(word, overview, link, signal) {
  if (overview.kind === "documents")
    return empty(
      "Nothing was found",
      h("p", {}, "No document has that id, or any of those words."),
    );
  const completions = await ask("complete", { query: { q: word }, signal });
  const close = completions.filter((entry) => entry.by_spelling).sort((a, b) => a.rank - b.rank);
  const similar = [...close, ...completions.filter((entry) => !entry.by_spelling)];
  return empty(
    ["“", h("bdi", {}, visible(word)), `” is not in version ${overview.version}`],
    h(
      "p",
      {},
      similar.length
        ? "Did you mean one of these?"
        : "Nothing in its vocabulary is spelled like it.",
    ),
    chips(similar.slice(0, 6), link),
  );
}
