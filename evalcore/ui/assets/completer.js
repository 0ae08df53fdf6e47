// Offers the placeholders under a prompt as soon as a brace is typed. Tab or a click takes one.
const PROMPTS = 'textarea[aria-label="Prompt"], textarea[aria-label="System prompt"]';
const removers = new WeakMap();

export default function ({ data, parentElement }) {
  removers.get(parentElement)?.();
  const list = document.createElement("div");
  list.className = "ec-completions";
  list.role = "listbox";
  list.ariaLabel = "Placeholders";
  let box, typed, offered, chosen, isMeant;

  function take(name) {
    const hasEnd = box.value[box.selectionStart] === "}";
    box.setSelectionRange(box.selectionStart - typed.length, box.selectionStart + hasEnd);
    document.execCommand("insertText", false, `${name}}`);
  }

  function draw() {
    list.replaceChildren(...offered.map((name, at) => {
      const option = document.createElement("button");
      option.className = `ec-badge ${at === chosen ? "ec-info" : "ec-neutral"}`;
      option.role = "option";
      option.ariaSelected = at === chosen;
      option.textContent = `{${name}}`;
      option.onmousedown = (event) => event.preventDefault();
      option.onclick = () => take(name);
      return option;
    }));
    const { left, bottom, width } = box.getBoundingClientRect(), app = box.closest(".stApp");
    const { backgroundColor } = getComputedStyle(app);
    Object.assign(list.style, { left: `${left}px`, top: `${bottom + 4}px`, maxWidth: `${width}px`, backgroundColor });
    app.append(list);
  }

  function offer({ target }) {
    if (!target.matches(PROMPTS)) return;
    box = target;
    typed = box.value.slice(0, box.selectionStart).match(/\{([^{}\n]*)$/)?.[1];
    offered = typed === undefined ? [] : data.names.filter((name) => name.toLowerCase().startsWith(typed.toLowerCase()));
    chosen = 0;
    // Enter after a lone brace starts a line, as in an example of JSON.
    isMeant = Boolean(typed);
    offered.length ? draw() : list.remove();
  }

  function steer(event) {
    if (!list.isConnected) return;
    const step = { ArrowDown: 1, ArrowUp: offered.length - 1 }[event.key];
    if (step !== undefined) {
      chosen = (chosen + step) % offered.length;
      isMeant = true;
      draw();
    } else if (event.key === "Tab" || (event.key === "Enter" && isMeant)) take(offered[chosen]);
    else return ["Escape", "ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key) && list.remove();
    event.preventDefault();
  }

  const listening = new AbortController(), options = { capture: true, signal: listening.signal };
  const close = ({ target }) => target instanceof Node && list.contains(target) || list.remove();
  addEventListener("input", offer, options);
  addEventListener("keydown", steer, options);
  for (const action of ["focusout", "pointerdown", "wheel"]) addEventListener(action, close, options);
  const remove = () => (listening.abort(), list.remove());
  removers.set(parentElement, remove);
  return remove;
}
