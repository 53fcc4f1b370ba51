// Which views each kind of model has, and the ones that have been opened.
//
// A view is a function of the model's overview, and gives an object with:
//   element                         what it puts on the page
//   load(params, signal, overview)  fills in its results; a later address aborts the signal
//   fields                          optional: its inputs, by the parameter that each one shows
//   result(params)                  optional: the element to scroll to once it has loaded
//   watch(signal)                   optional: keeps the results up to date
//   close()                         optional: frees what it holds; it is made anew on the next visit
//
// Input never waits for a reply. An action changes the address at once, through `go` or a link,
// and a reply changes only results.

import { analogies } from "./views/analogies.js";
import { items } from "./views/items.js";
import { jobs, waiting } from "./views/jobs.js";
import { map } from "./views/map.js";
import { search } from "./views/search.js";
import { texts } from "./views/texts.js";
import { versions } from "./views/versions.js";
import { words } from "./views/words.js";

const VIEWS = { words, map, analogies, texts, items, search, versions, jobs };
export const STORE_VIEWS = ["versions", "jobs"]; // these need no loaded version

const TABS = {
  text: { words: "Words", map: "Map", analogies: "Analogies", texts: "Texts" },
  sequences: { words: "Similar", map: "Map", analogies: "Analogies", items: "Items" },
  documents: { search: "Search", map: "Map" },
};
const FALLBACKS = { text: "texts", sequences: "items", documents: "search" };

const opened = new Map(); // kept, so that what was typed outlasts a visit to another view

/** The title of each of a model's views. */
export const tabsOf = (overview) => ({
  ...TABS[overview?.kind ?? "text"],
  versions: "Versions",
  jobs: "Jobs",
});

/** The view of this name, or the model's counterpart if only other kinds of model have it. */
export function nearestView(name, overview) {
  if (!Object.hasOwn(VIEWS, name)) return null;
  return !overview || name in tabsOf(overview) ? name : FALLBACKS[overview.kind];
}

export function viewOf(model, name, overview) {
  const make = overview || STORE_VIEWS.includes(name) ? VIEWS[name] : waiting;
  const key = JSON.stringify([model, make.name, overview?.kind, overview?.labelled]);
  if (!opened.has(key) || opened.get(key).isClosed) opened.set(key, make(overview));
  return opened.get(key);
}

/** Sets only the fields whose parameter has changed, as the others may hold a draft. */
export function fillFields(view, params) {
  for (const [name, field] of Object.entries(view.fields ?? {})) {
    if (params.get(name) !== view.params?.get(name)) field.value = params.get(name) ?? "";
  }
  view.params = params;
}
