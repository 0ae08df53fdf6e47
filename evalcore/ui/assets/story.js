// Steps through the screens in the browser, so that no key press waits for the server or is lost.
export default function ({ data, parentElement, setTriggerValue }) {
  const frame = parentElement.querySelector("div");
  if (frame.drawn !== data.html) frame.innerHTML = frame.drawn = data.html;
  const screens = [...frame.querySelectorAll(".ec-screen")], stage = frame.querySelector("main");
  const [previous, place, next] = frame.querySelector("nav").children;
  let shown;

  function show(wanted) {
    const at = Math.min(Math.max(wanted, 0), screens.length - 1);
    if (at === shown) return;
    shown = at;
    screens.forEach((screen, own) => (screen.hidden = own !== at));
    previous.disabled = at === 0;
    next.disabled = at === screens.length - 1;
    place.textContent = `${at + 1} of ${screens.length}`;
    stage.scrollTop = 0;
    stage.focus();
    const address = new URL(location);
    address.searchParams.set("present", at + 1);
    history.replaceState(history.state, "", address);
  }
  const leave = () => setTriggerValue("left", true);
  const STEPS = { ArrowRight: 1, " ": 1, PageDown: 1, ArrowLeft: -1, PageUp: -1, Home: -Infinity, End: Infinity };
  function onKey(event) {
    if (event.altKey || event.metaKey || event.ctrlKey) return;
    if (event.key === "Escape") leave();
    if (!(event.key in STEPS) || (event.key === " " && event.target.matches("button, summary"))) return;
    event.preventDefault();
    show(shown + STEPS[event.key]);
  }
  frame.onclick = ({ target, clientX }) => {
    const button = target.closest("button");
    if (button) return "leave" in button.dataset ? leave() : show(shown + Number(button.dataset.step));
    const isReading = target.closest("summary") || !getSelection().isCollapsed;
    if (stage.contains(target) && !isReading) show(shown + (clientX < innerWidth / 4 ? -1 : 1));
  };
  show((parseInt(new URL(location).searchParams.get("present")) || 1) - 1);
  addEventListener("keydown", onKey);
  return () => removeEventListener("keydown", onKey);
}
