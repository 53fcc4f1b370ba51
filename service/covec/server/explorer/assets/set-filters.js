// Filters by the store's named sets: keep to some, and leave others out.

import { go, here, withParams } from "./address.js";
import { askStore } from "./api.js";
import { h, put, setOptions } from "./dom.js";
import { visible } from "./format.js";

const CHOICES = [
  ["", "any"],
  ["among", "only these"],
  ["without", "leave out"],
];

export function setFilters(view) {
  const rows = h("div");
  const element = h("fieldset.filters", { hidden: true }, h("legend", {}, "Sets"), rows);
  const selects = new Map();
  let stored = [];

  function choose(name, choice) {
    const changed = (key) => [
      ...here()
        .params.getAll(key)
        .filter((other) => other !== name),
      key === choice && name,
    ];
    go(view, withParams({ among: changed("among"), without: changed("without") }));
  }

  function render(params) {
    // A set that the address names stays listed after its removal, so that it can be turned off.
    const names = [...new Set([...stored, ...params.getAll("among"), ...params.getAll("without")])];
    if (JSON.stringify(names) !== JSON.stringify([...selects.keys()])) {
      selects.clear();
      const labels = names.map((name) => {
        const select = h("select", { onchange: () => choose(name, select.value) });
        selects.set(name, select);
        return h("label", {}, h("bdi", {}, visible(name)), select);
      });
      put(rows, labels);
    }
    selects.forEach((select, name) => {
      const chosen = ["among", "without"].find((key) => params.getAll(key).includes(name));
      setOptions(select, CHOICES, chosen ?? "");
    });
    element.hidden = !names.length;
  }

  return {
    element,
    /** The `filter` of a query. */
    of: (params) => ({
      among_sets: params.getAll("among"),
      exclude_sets: params.getAll("without"),
    }),
    /** No result waits for the list of sets, and if it fails, the next address asks again. */
    async show(params, signal) {
      render(params);
      stored = await askStore("sets", { signal }).catch(() => stored);
      if (!signal.aborted) render(params);
    },
  };
}
