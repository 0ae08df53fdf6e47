// Rows are picked by id, never by position. All text is set as text, never as markup.
function element(tag, className, text) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  if (text) node.textContent = text;
  return node;
}

function cell(content, column) {
  const node = element("td", column.numeric && "ec-number");
  const main = element("div", content.tone ? `ec-badge ec-${content.tone}` : "ec-clamp", content.text);
  if (content.dot) {
    const dot = element("span", "ec-dot");
    dot.style.background = content.dot;
    main.prepend(dot);
  }
  if (content.indent) main.style.marginLeft = `${content.indent * 0.7}rem`;
  node.append(main);
  if (content.bar !== null) {
    const bar = element("div", "ec-bar");
    const filled = bar.appendChild(element("div"));
    filled.style.width = `${content.bar * 100}%`;
    filled.style.background = content.bar_colour;
    node.append(bar);
  }
  if (content.sub) node.append(element("div", "ec-sub ec-clamp", content.sub));
  return node;
}

export default function ({ data, parentElement, setTriggerValue }) {
  const table = element("table");
  if (data.narrow) table.style.minWidth = 0;
  table.setAttribute("aria-label", data.label);
  const total = data.columns.reduce((sum, column) => sum + column.width, 0);
  const header = table.createTHead().insertRow();
  for (const column of data.columns) {
    const heading = header.appendChild(element("th", column.numeric && "ec-number", column.label));
    heading.style.width = `${(column.width / total) * 100}%`;
  }
  const body = table.createTBody();
  for (const [id, cells] of data.rows) {
    const row = body.insertRow();
    row.append(...cells.map((content, at) => cell(content, data.columns[at])));
    if (!data.pickable) continue;
    row.tabIndex = 0;
    // A live table is redrawn often, and a click whose row is replaced halfway would be lost.
    row.onmousedown = (event) => event.button === 0 && setTriggerValue("picked", id);
    row.onkeydown = (event) => {
      if (event.key === "Enter") setTriggerValue("picked", id);
      if (event.key === "ArrowDown") row.nextElementSibling?.focus();
      if (event.key === "ArrowUp") row.previousElementSibling?.focus();
    };
  }
  const frame = parentElement.querySelector(".ec-table");
  if (frame.firstChild?.outerHTML !== table.outerHTML || frame.dataset.ids !== String(data.rows.map(([id]) => id))) {
    frame.dataset.ids = data.rows.map(([id]) => id);
    frame.replaceChildren(table);
  }
}
