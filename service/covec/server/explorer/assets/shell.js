// What surrounds every view: the model and version pickers, the tabs, the theme and notices.

import { address, go, here } from "./address.js";
import { h, put, setOptions } from "./dom.js";

const THEME = "covec-theme";
const byId = (id) => document.getElementById(id);
const root = document.documentElement;

export const content = byId("view");

export function notify(text, kind = "news") {
  put(byId("notice"), text && h(`p.${kind}`, {}, text));
}

export function showModels(names) {
  const options = names.map((name) => [name, name]);
  setOptions(byId("model"), options, here().model);
}

let picker = {}; // what is known of one model's versions

/** Updates the picker with the version that is `served`, or with the store's `lineage`. */
export function showVersions(known) {
  const { model, version = "" } = here();
  picker = { ...(picker.model === model && picker), model, ...known };
  const listed = (picker.lineage?.versions ?? []).map((each) => [
    String(each.version),
    `v${each.version}${each.check === "rejected" && !each.was_current ? " · rejected" : ""}`,
  ]);
  const isListed = !version || listed.some(([number]) => number === version);
  const options = [
    ["", picker.served ? `v${picker.served} · served` : "none served"],
    ...listed.reverse(),
    ...(isListed ? [] : [[version, `v${version}`]]),
  ];
  setOptions(byId("version"), options, version);
}

const lastParams = new Map(); // of each model's views, so that a tab leads back to what it showed
let tabs = {};

function paramsOfTab(to) {
  const { model, view, params } = here();
  if (to === "versions") return {}; // which then compares the newest
  const last = lastParams.get(`${model}/${to}`);
  // The word in hand goes along between the two views that show one.
  const isCarried = [view, to].every((each) => ["words", "map"].includes(each)) && params.has("q");
  return isCarried && last?.get("q") !== params.get("q") ? { q: params.get("q") } : last;
}

function linkTabs() {
  const { model, view, params } = here();
  lastParams.set(`${model}/${view}`, params);
  Object.keys(tabs).forEach((to, place) => {
    const link = byId("tabs").children[place];
    link.href = address(to, paramsOfTab(to));
    link.ariaCurrent = to === view ? "page" : null;
  });
}

/** `titles` has each view's title, by its name. */
export function showTabs(titles) {
  if (JSON.stringify(titles) !== JSON.stringify(tabs)) {
    const links = Object.values(titles).map((title) => h("a", {}, title));
    put(byId("tabs"), links);
  }
  tabs = titles;
  linkTabs();
}

const darkSystem = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const system = darkSystem.matches ? "dark" : "light";
  const theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (theme === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, theme);
  applyTheme();
}

function applyTheme() {
  const theme = localStorage.getItem(THEME);
  if (theme) root.dataset.theme = theme;
  else delete root.dataset.theme;
  dispatchEvent(new Event("themechange"));
}

applyTheme();
darkSystem.addEventListener("change", applyTheme);
byId("theme").addEventListener("click", switchTheme);
byId("skip").addEventListener("click", () => content.focus());
addEventListener("amend", linkTabs);
byId("model").addEventListener("change", ({ target: { value: model } }) => {
  const { view } = here();
  go(view, lastParams.get(`${model}/${view}`), { model });
});
byId("version").addEventListener("change", ({ target }) => {
  const { model, view, params } = here();
  go(view, params, { model, version: target.value });
});
addEventListener("keydown", (event) => {
  const field = content.querySelector("input");
  if (event.key === "/" && field && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    field.focus();
    field.select();
  }
});
