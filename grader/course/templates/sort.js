for (const button of document.querySelectorAll("th button")) button.onclick = () => {
  const header = button.parentNode, body = header.closest("table").tBodies[0], column = header.cellIndex;
  const sign = header.ariaSort === "ascending" ? -1 : 1, text = row => row.cells[column].textContent;
  const order = column ? (a, b) => text(a) - text(b) : (a, b) => text(a).localeCompare(text(b));
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  body.append(...[...body.rows].sort((a, b) => sign * order(a, b)));
};