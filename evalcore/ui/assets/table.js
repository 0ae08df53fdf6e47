// Rows are picked by id, never by position. The markup comes from display/table.py, which escapes all text.
export default function ({ data, parentElement, setTriggerValue }) {
  const frame = parentElement.querySelector("div");
  if (frame.drawn !== data.html) frame.innerHTML = frame.drawn = data.html;
  const rowOf = (event) => event.target.closest("tr[data-id]");
  const pick = (row) => row && setTriggerValue("picked", JSON.parse(row.dataset.id));
  // A live table is redrawn often, and a click whose row is replaced halfway would be lost.
  frame.onmousedown = (event) => event.button === 0 && pick(rowOf(event));
  frame.onkeydown = (event) => {
    if (event.key === "Enter") pick(rowOf(event));
    if (event.key === "ArrowDown") rowOf(event)?.nextElementSibling?.focus();
    if (event.key === "ArrowUp") rowOf(event)?.previousElementSibling?.focus();
  };
}
