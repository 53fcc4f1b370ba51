// Where the page is scrolled to once a view has loaded. The browser cannot restore a position
// itself, because the results arrive after it has tried.

const BAR_PIXELS = 56;
const IN_SIGHT = 0.6; // a result must start within this share of the window's height

const positions = new Map(); // by the id of an entry in the browser's history
let entry = null;
let hasScrolledByHand = false;

history.scrollRestoration = "manual";
for (const type of ["wheel", "touchmove"])
  addEventListener(type, () => (hasScrolledByHand = true), { passive: true });

function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top >= BAR_PIXELS && top <= IN_SIGHT * innerHeight) return;
  if (top + scrollY <= IN_SIGHT * innerHeight) scrollTo(0, 0);
  else element.scrollIntoView();
}

/** Call when the address has changed. Gives the function to call with the view once it loads. */
export function scrollOnArrival() {
  positions.set(entry, scrollY);
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  hasScrolledByHand = false;
  const earlier = positions.get(entry);
  return (view) => {
    if (hasScrolledByHand) return;
    if (earlier !== undefined) return scrollTo(0, earlier);
    const result = view.result?.(view.params);
    if (result) reveal(result);
  };
}
