// a : b :: c : ? by the three solvers, side by side.

import { address, go } from "../address.js";
import { ask } from "../api.js";
import { form, h, heading } from "../dom.js";
import { describe, hitTable, labelled, numberColumn, title, unknown } from "../entries.js";
import { score, visible } from "../format.js";
import { resolveTyped, searchBox } from "../search-box.js";
import { empty, fillRegion } from "../states.js";

const TERMS = ["a", "b", "c"];
const SOLVERS = [
  {
    method: "3cosadd",
    name: "3CosAdd",
    says: "The nearest by cosine to b − a + c.",
    column: numberColumn("Cosine"),
  },
  {
    method: "3cosmul",
    name: "3CosMul",
    says: "Near both b and c and far from a, as a product, so that no one term decides.",
    column: numberColumn("Score"),
  },
  {
    method: "gauge-free",
    name: "Gauge-free",
    says: "The least defect: how far c and the answer are from differing as a and b do. It orders one question's answers, and says little across questions.",
    column: numberColumn("Defect", "defect"),
  },
];
const CLOSE_FIT = 0.9; // the share of random questions that a close fit is above
const FAMILIAR = [
  ["man", "king", "woman"],
  ["france", "paris", "italy"],
  ["go", "went", "see"],
  ["good", "better", "large"],
];

const terms = (triple) => Object.fromEntries(TERMS.map((term, place) => [term, triple[place]]));

async function welcome(signal) {
  const known = await describe(FAMILIAR.flat(), signal);
  const examples = FAMILIAR.filter((triple) => triple.every((word) => known.has(word))).map(
    ([a, b, c]) =>
      h("li", {}, h("a.chip", { href: address("analogies", { a, b, c }) }, `${a} : ${b} :: ${c}`)),
  );
  return empty(
    "Fill in all three",
    h("p", {}, "Each solver then offers the fourth."),
    h("ul.chips", {}, examples),
  );
}

/** A solver's result, with labelled hits. */
async function solve({ method }, triple, overview, signal) {
  if (!overview.methods.includes(method))
    return { hits: [], error: "It needs context vectors, and this version has none." };
  const body = { queries: [terms(triple)], method, k: 8, errors_in_place: true };
  const [result] = (await ask("analogy", { body, signal })).results;
  return { ...result, hits: await labelled(result.hits ?? [], overview, signal) };
}

function card({ name, says, column }, { hits, error }) {
  return h(
    "section.card.flush.solver",
    {},
    h("header", {}, h("h2", {}, name), h("p.note", {}, says)),
    hits.length
      ? hitTable(hits, "Answer", [column])
      : h("p.note.padded", {}, visible(error ?? "No answer: the three cancel out.")),
  );
}

const strong = (hit) => h("b", {}, h("bdi", {}, title(hit)));

function agreement(firsts) {
  const alike = (hit) => firsts.filter(({ word }) => word === hit.word).length;
  const [commonest] = firsts.toSorted((a, b) => alike(b) - alike(a));
  if (firsts.length === 1) return ["Only one solver answers: ", strong(commonest), "."];
  if (alike(commonest) === firsts.length) return ["The solvers agree on ", strong(commonest), "."];
  if (alike(commonest) > 1) return ["Two of the three solvers say ", strong(commonest), "."];
  return "The solvers disagree.";
}

/** Of the three figures, only 3CosAdd's cosine tells real analogies from nonsense. */
function fit(best, randomCosines) {
  if (!best || !randomCosines.length) return null;
  const share = randomCosines.filter((cosine) => cosine < best.score).length / randomCosines.length;
  const verdict = share >= CLOSE_FIT ? "The fit is close" : "The fit is within reach of chance";
  const percent = `${Math.floor(100 * share)}%`;
  return ` ${verdict}: its cosine of ${score(best.score)} beats ${percent} of random questions on this model.`;
}

async function answers(triple, overview, signal) {
  const [randomCosines, entries, ...solved] = await Promise.all([
    ask("random-analogies", { signal }),
    overview.labelled && describe(triple, signal),
    ...SOLVERS.map((solver) => solve(solver, triple, overview, signal)),
  ]);
  const { miss, keys = triple, hits } = solved[0];
  if (miss) {
    const mended = (word) =>
      address("analogies", terms(triple.map((each) => (each === miss.word ? word : each))));
    return unknown(miss.word, overview, mended, signal);
  }
  if (keys[0] === keys[1])
    return empty("The first two are the same", h("p", {}, "So they give no relation to apply."));
  if (keys[0] === keys[2])
    return empty("The first and the third are the same", h("p", {}, "So the second answers it."));
  const [a, b, c] = triple.map((word) => strong((entries && entries.get(word)) || { word }));
  const firsts = solved.flatMap((each) => each.hits.slice(0, 1));
  const cards = SOLVERS.map((solver, place) => card(solver, solved[place]));
  return [
    entries && h("p.note.spelled-out", {}, a, " is to ", b, " as ", c, " is to…"),
    firsts.length > 0 && h("p.callout.verdict", {}, agreement(firsts), fit(hits[0], randomCosines)),
    h("div.solvers", {}, cards),
  ];
}

export function analogies() {
  const submit = () => go("analogies", terms(boxes.map(({ input }) => input.value.trim())));
  const advance = () => {
    const blank = boxes.find(({ input }) => !input.value.trim());
    if (blank) blank.input.focus();
    else submit();
  };
  const boxes = TERMS.map((term) => searchBox(term, advance));
  const [a, b, c] = boxes.map((box) => box.element);
  const joint = (text) => h("span.joint", {}, text);
  const question = form(
    ".analogy",
    advance,
    joint(""),
    a,
    joint("is to"),
    b,
    joint("as"),
    c,
    joint("is to"),
    h("button.primary", {}, "Solve"),
  );
  const region = h("div.results");
  return {
    element: h("div.page", {}, heading("Analogies"), question, region),
    fields: terms(boxes.map((box) => box.input)),
    result: (params) => params.has("a") && region,
    load: (_, signal, overview) =>
      fillRegion(region, signal, async () => {
        const params = await resolveTyped(TERMS, overview, signal);
        const triple = TERMS.map((term) => params.get(term));
        return triple.every(Boolean) ? answers(triple, overview, signal) : welcome(signal);
      }),
  };
}
