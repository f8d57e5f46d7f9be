// Sorts and searches the class's table.
const PLAIN_LETTERS = { ø: "o", ł: "l", đ: "d", ð: "d", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th" };

function plain(text) {
  const bare = text.toLowerCase().normalize("NFKD").replace(/[\p{M}'’]/gu, "");
  return bare.replace(/[øłđðıßæœþ]/g, letter => PLAIN_LETTERS[letter]);
}

document.addEventListener("input", ({ target }) => {
  if (target.id !== "search") return;
  const words = plain(target.value).split(/[\s,_-]+/);
  const rows = [...document.querySelectorAll(".sheet tbody tr")];
  for (const row of rows) {
    row.plainName ??= plain(row.cells[0].textContent);
    row.hidden = !words.every(word => row.plainName.includes(word));
  }
  document.getElementById("found").textContent = `${rows.filter(row => !row.hidden).length} of ${rows.length}`;
});

document.addEventListener("keydown", ({ target, key }) => {
  if (target.id === "search" && key === "Enter") document.querySelector(".sheet tbody tr:not([hidden]) a")?.click();
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".sheet th button")) return;
  const header = target.parentNode, body = header.closest("table").tBodies[0], column = header.cellIndex;
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  const text = row => row.cells[column].textContent;
  const number = row => (isNaN(parseFloat(text(row))) ? -1 : parseFloat(text(row)));
  const collator = new Intl.Collator(undefined, { numeric: true });
  const order = column ? (a, b) => number(a) - number(b) : (a, b) => collator.compare(text(a), text(b));
  for (const other of header.parentNode.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...body.rows].sort((a, b) => sign * order(a, b));
  body.replaceChildren();
  body.append(...rows);
});
