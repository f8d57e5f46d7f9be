// Every page works with its links and forms alone. This gives them keys, and spares the marker a page load.
const typedAhead = [];
let isBusy = false;

const fieldInFocus = () => document.activeElement.closest("input:not([type=checkbox]), textarea");
const isButton = element => element.type === "submit";

// Return whether the key was ours.
function press(key, isReplay) {
  const field = fieldInFocus();
  if (!field) {
    const target = [...document.querySelectorAll("[data-key]")].find(one => one.dataset.key.split(" ").includes(key));
    if (target?.matches("input:not([type=checkbox]), textarea")) {
      target.focus();
      target.setSelectionRange(target.matches("textarea") ? target.value.length : 0, target.value.length);
    } else {
      target?.click();
    }
    return Boolean(target);
  }
  const endsComment = key === "Escape" && field.id === "comment";
  if ((key === "Enter" || endsComment) && field.form) [...field.form.elements].find(isButton).click();
  else if (key === "Escape") field.blur();
  else if (!isReplay) return false;
  else if (key === "Tab") field.nextElementSibling?.focus();
  else if (key.length === 1) field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
  return true;
}

document.addEventListener("keydown", event => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (isShortcut || event.isComposing || (event.shiftKey && event.key === "Enter")) return;
  if (event.repeat && !fieldInFocus() && event.key.length === 1) return;
  if (isBusy) typedAhead.push(event.key);
  if (isBusy || press(event.key, false)) event.preventDefault();
});

// A part that has not changed stays, with whatever the marker has opened or scrolled in it.
function show(html) {
  const next = new DOMParser().parseFromString(html, "text/html");
  const parts = [...next.querySelectorAll("[data-part]")];
  if (next.querySelector("#guide") && document.querySelector("#guide")) {
    for (const part of parts) {
      const old = document.getElementById(part.id);
      if (!part.dataset.part || part.dataset.part !== old.dataset.part) old.replaceWith(part);
    }
  } else {
    document.querySelector("main").replaceWith(next.querySelector("main"));
  }
  document.title = next.title;
}

function arrive() {
  document.querySelector("main [data-first]")?.select();
  const cell = document.querySelector(".cell:has(.failing)") ?? document.querySelector(".cell.pointed");
  const pane = cell?.closest(".student > *");
  if (pane) pane.scrollTop = (cell.querySelector(".failing") ?? cell).getBoundingClientRect().top - innerHeight / 2;
  else cell?.scrollIntoView();
}

document.addEventListener("submit", async event => {
  const form = event.target, button = event.submitter;
  if (!form.matches("[data-quick]")) return;
  event.preventDefault();
  if (isBusy) return;
  isBusy = true;
  document.body.ariaBusy = true;
  try {
    const body = new URLSearchParams(new FormData(form, button));
    const response = await fetch(button?.getAttribute("formaction") ?? form.action, { method: "POST", body });
    show(await response.text());
    if (response.ok && response.url !== location.href) {
      if (new URL(response.url).pathname !== location.pathname) scrollTo(0, 0);
      history.pushState(null, "", response.url);
    }
    arrive();
  } catch {
    const alarm = Object.assign(document.createElement("p"), { className: "alarm" });
    alarm.textContent = "The server does not answer, so that may not be saved. Is grade review still running?";
    document.getElementById("notices").replaceChildren(alarm);
  }
  isBusy = false;
  document.body.ariaBusy = null;
  if (document.querySelector("#notices .alarm")) typedAhead.length = 0;
  while (!isBusy && typedAhead.length) press(typedAhead.shift(), true);
});

addEventListener("popstate", () => location.reload());
addEventListener("pagehide", () => {
  const comment = document.getElementById("comment");
  if (!isBusy && comment && comment.value !== comment.defaultValue) {
    navigator.sendBeacon(comment.form.action, new URLSearchParams(new FormData(comment.form)));
  }
});
if (location.search.includes("token=")) history.replaceState(null, "", location.pathname);
arrive();
