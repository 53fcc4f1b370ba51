// Lines ranked against a query, with the weight that each word has in its line's vector.

import { go } from "../address.js";
import { ask } from "../api.js";
import { bar, form, h, heading } from "../dom.js";
import { prose, score, visible, whole } from "../format.js";
import { empty, fillRegion } from "../states.js";

const MAX_CHARACTERS = 100_000; // the server's limit; far more would not even fit in an address
const EXAMPLE = {
  q: "live music",
  lines: [
    "The river flooded the valley after a week of rain.",
    "The band performed their new album at the concert.",
    "Parliament voted on the budget.",
    "She learned the violin and joined an orchestra.",
    "The striker scored twice in the final.",
  ].join("\n"),
};

function token([token, weight, known, spelled], heaviest) {
  const share = `${Math.round(100 * weight)}%`;
  const note = known
    ? null
    : spelled
      ? "Unknown, so its vector comes from its spelling"
      : "Unknown, so it matches only itself";
  const element = h(
    `span.token${known ? "" : ".unknown"}`,
    { title: note },
    h("bdi", {}, visible(token)),
    h("small", {}, known ? share : `${share} · unknown`),
  );
  element.style.setProperty("--weight", weight / heaviest);
  return element;
}

function tokens(weighed) {
  const heaviest = Math.max(...weighed.map(([, weight]) => weight)) || 1;
  const shown = weighed.map((each) => [token(each, heaviest), " "]);
  return h("p.tokens", {}, shown.length ? shown : h("span.note", {}, "No words"));
}

async function ranking(query, lines, signal) {
  const ranked = await ask("rank", { body: { query, lines }, signal });
  const rows = ranked.lines.map((line) =>
    h(
      "li",
      {},
      h(
        "div.score",
        {},
        line.score === null ? h("span.note", {}, "no score") : [score(line.score), bar(line.score)],
      ),
      h("div", {}, h("p.line", { dir: "auto" }, prose(lines[line.place])), tokens(line.tokens)),
    ),
  );
  const isBlind = !ranked.query.some(([, , known]) => known);
  return h(
    "section.card.flush",
    {},
    h(
      "header",
      {},
      h("h2", {}, "The query"),
      tokens(ranked.query),
      isBlind
        ? h("p.bad", {}, "This version knows no word of the query.")
        : h(
            "p.note",
            {},
            "Each word shows its share of the text's vector: rare words count for more. Lines are ranked by cosine.",
          ),
    ),
    h("ol.ranked", {}, rows),
  );
}

export function texts() {
  const query = h("input", { type: "text", required: true, dir: "auto", autocomplete: "off" });
  const pasted = h("textarea", {
    rows: 10,
    required: true,
    dir: "auto",
    placeholder: "One text on each line",
  });
  const validate = () => {
    const isLong = pasted.value.length > MAX_CHARACTERS;
    pasted.setCustomValidity(isLong ? `Paste at most ${whole(MAX_CHARACTERS)} characters.` : "");
  };
  pasted.addEventListener("input", validate);
  const fields = form(
    ".card.stacked",
    () => go("texts", { q: query.value, lines: pasted.value }),
    h("label.field", {}, "Query", query),
    h("label.field", {}, "Lines to rank", pasted),
    h("button.primary", {}, "Rank"),
  );
  const example = h(
    "button",
    { type: "button", onclick: () => go("texts", EXAMPLE) },
    "Try an example",
  );
  const region = h("div");
  return {
    element: h(
      "div.page",
      {},
      heading("Texts"),
      h("div.columns.lead-aside.results", {}, fields, region),
    ),
    fields: { q: query, lines: pasted },
    result: (params) => params.has("q") && region,
    load(params, signal) {
      validate();
      const lines = (params.get("lines") ?? "").split("\n").filter((line) => line.trim());
      return fillRegion(region, signal, () =>
        params.get("q") && lines.length
          ? ranking(params.get("q"), lines, signal)
          : empty(
              "Nothing to rank yet",
              h("p", {}, "Write a query, and paste some lines to rank against it."),
              example,
            ),
      );
    },
  };
}
