// Asks for its fragment to be drawn again, unless the page may be on its way to another.
// Streamlit's own timer goes on meanwhile, and its request for the old page leaves the new one blank.
const QUIET_MS = 1500;
let actedAt = -QUIET_MS;
for (const action of ["pointerdown", "click", "keydown", "popstate"]) {
  addEventListener(action, () => (actedAt = performance.now()), true);
}
const isAtRest = () =>
  performance.now() - actedAt > QUIET_MS && document.querySelector('[data-test-script-state="notRunning"]');

const timers = new WeakMap();
export default function ({ parentElement, setTriggerValue }) {
  clearInterval(timers.get(parentElement));
  timers.set(parentElement, setInterval(() => isAtRest() && setTriggerValue("tick", true), 1000));
  return () => clearInterval(timers.get(parentElement));
}
