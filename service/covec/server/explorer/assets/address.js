// The page's whole state is its address: #/MODEL[@VERSION]/VIEW?PARAMETERS

export function here() {
  const [, model, version, view, query] = location.hash.match(
    /^#?\/?([^@/?]*)(?:@(\d+))?[^/?]*\/?([^?]*)\??(.*)$/s,
  );
  return { model, version, view: view || "words", params: new URLSearchParams(query) };
}

/** The address of a view. A parameter that is an array is repeated, and an empty one left out. */
export function address(view, params = {}, { model, version } = here()) {
  const pairs =
    params instanceof URLSearchParams
      ? params
      : Object.entries(params).flatMap(([name, values]) =>
          [values]
            .flat()
            .filter(Boolean)
            .map((value) => [name, value]),
        );
  const query = String(new URLSearchParams(pairs));
  return `#/${model}${version ? `@${version}` : ""}/${view}${query && `?${query}`}`;
}

/** Moves on to an address, and shows it before any further input is handled. */
export function go(...where) {
  const target = address(...where);
  if (target === location.hash) history.replaceState(null, "", target);
  else history.pushState(null, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Makes the address say what is shown already, without adding to the browser's history. */
export function amend(params) {
  history.replaceState(history.state, "", address(here().view, params));
  dispatchEvent(new Event("amend"));
}

/** The current parameters, with some replaced. */
export function withParams(changes) {
  const { params } = here();
  const current = [...params.keys()].map((name) => [name, params.getAll(name)]);
  return { ...Object.fromEntries(current), ...changes };
}
