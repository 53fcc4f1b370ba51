// A text field that completes words and labels, as an ARIA combobox.

import { amend, here, withParams } from "./address.js";
import { ask } from "./api.js";
import { h, put } from "./dom.js";
import { name } from "./entries.js";
import { whole } from "./format.js";

let boxes = 0;
const typedTexts = new Set(); // that were entered without choosing a completion

async function keyFor(text, overview, signal) {
  if (!typedTexts.has(text)) return text;
  const [first, second] = await ask("complete", { query: { q: text }, signal });
  if (first?.word === text) typedTexts.delete(text); // it is a key, so nothing is left to ask
  const isOnlyItem = first && !second && overview.kind !== "text";
  return isOnlyItem || first?.by_label ? first.word : text;
}

/**
 * The current parameters, with each typed text under `names` replaced by the key that it stands
 * for: the first item whose title it matches, or its only completion. Enter cannot wait for that,
 * so the address holds the text until now. A key from a link is never replaced.
 */
export async function resolveTyped(names, overview, signal) {
  const { params } = here();
  if (overview.kind === "text" && !overview.labelled) return params;
  const resolve = async (name) => [
    name,
    await Promise.all(params.getAll(name).map((text) => keyFor(text, overview, signal))),
  ];
  const keys = Object.fromEntries(await Promise.all(names.map(resolve)));
  signal.throwIfAborted();
  amend(withParams(keys));
  return here().params;
}

/** Calls `choose(word)` for a completion that is picked, or for the text on Enter. */
export function searchBox(label, choose) {
  const id = `completions-${++boxes}`;
  const list = h("ul.completions", {
    id,
    role: "listbox",
    "aria-label": "Completions",
    hidden: true,
  });
  const input = h("input", {
    type: "text",
    role: "combobox",
    placeholder: label,
    maxlength: 1024,
    autocomplete: "off",
    autocapitalize: "none",
    spellcheck: "false",
    enterkeyhint: "search",
    "aria-label": label,
    "aria-autocomplete": "list",
    "aria-controls": id,
    "aria-expanded": "false",
    oninput: complete,
    onkeydown,
    onblur: close,
  });
  let entries = [];
  let active = -1;
  let asking = new AbortController();

  function show(found) {
    entries = found;
    const options = entries.map((entry, place) =>
      h(
        "li",
        { id: `${id}-${place}`, role: "option", onclick: () => pick(entry.word) },
        h("span", {}, name(entry)),
        h("span.count", {}, entry.count ? whole(entry.count) : ""),
      ),
    );
    put(list, options).hidden = !entries.length;
    input.setAttribute("aria-expanded", entries.length > 0);
    highlight(-1);
  }

  function highlight(place) {
    active = place;
    [...list.children].forEach((option, each) =>
      option.setAttribute("aria-selected", each === place),
    );
    if (place < 0) input.removeAttribute("aria-activedescendant");
    else input.setAttribute("aria-activedescendant", `${id}-${place}`);
    list.children[place]?.scrollIntoView({ block: "nearest" });
  }

  function close() {
    asking.abort();
    show([]);
  }

  function complete() {
    const q = input.value.trim();
    if (!q) return close();
    asking.abort();
    asking = new AbortController();
    highlight(-1);
    ask("complete", { query: { q }, signal: asking.signal }).then(
      (found) => active < 0 && show(found), // a late reply must not undo a choice by the arrows
      () => {}, // the search itself will fail too, and say why
    );
  }

  function pick(word) {
    close();
    input.value = word;
    choose(word);
  }

  function submit() {
    if (active >= 0) return pick(entries[active].word);
    const text = input.value.trim();
    typedTexts.add(text);
    pick(text);
  }

  function onkeydown(event) {
    if (event.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && !entries.length) complete();
    else if (step) highlight(((active + 1 + step + entries.length + 1) % (entries.length + 1)) - 1);
    else if (event.key === "Escape") close();
    else if (event.key === "Enter") submit();
    else return;
    event.preventDefault();
  }

  list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus
  return { element: h("div.search", {}, input, list), input };
}
