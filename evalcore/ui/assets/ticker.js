// Asks for its fragment to be drawn again, unless the page may be on its way to another.
// Streamlit's own timer goes on meanwhile, and its request for the old page leaves the new one blank.
const EVERY_MS = 1000, LOOK_MS = 100;
let restingSince = 0;
for (const action of ["pointerdown", "click", "keydown", "popstate"]) {
  addEventListener(action, () => (restingSince = performance.now()), true);
}

const timers = new WeakMap();
export default function ({ parentElement, setTriggerValue }) {
  let tickedAt = performance.now();
  function look() {
    const now = performance.now();
    const isDue = now - Math.max(tickedAt, restingSince) >= EVERY_MS;
    if (isDue && document.querySelector('[data-test-script-state="notRunning"]')) {
      tickedAt = now;
      setTriggerValue("tick", true);
    }
  }
  clearInterval(timers.get(parentElement));
  timers.set(parentElement, setInterval(look, LOOK_MS));
  return () => clearInterval(timers.get(parentElement));
}
