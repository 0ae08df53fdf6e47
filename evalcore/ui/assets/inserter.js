// Types a placeholder at the caret of a text area, as if from the keyboard.
export default function ({ data, parentElement }) {
  const buttons = Object.entries(data.texts).map(([label, text]) => {
    const button = document.createElement("button");
    button.className = "ec-badge ec-info";
    button.textContent = `+ ${label}`;
    button.onmousedown = (event) => event.preventDefault();
    button.onclick = () => {
      const box = document.querySelector(`textarea[aria-label="${data.label}"]`);
      if (!box.dataset.visited && document.activeElement !== box) box.selectionStart = box.value.length;
      box.dataset.visited = true;
      box.focus();
      document.execCommand("insertText", false, text);
    };
    return button;
  });
  const row = parentElement.querySelector(".ec-line");
  if (!row.firstChild) row.append(...buttons);
}
