// Keeps what is entered in each <form data-keep="NAME"> until the server has taken it, so that an upload, a link or a
// refusal loses nothing. It lasts as long as the tab.
(() => {
  const prefix = `unsent ${document.currentScript.dataset.member} ${location.pathname}`;
  const keyOf = (form) => `${prefix} ${form.dataset.keep}`;
  const isChoice = (field) => field.matches("[type=checkbox], [type=radio]");
  const idOf = (field) => (field.type === "checkbox" ? `${field.name}=${field.value}` : field.name);
  const stored = (form) => JSON.parse(sessionStorage.getItem(keyOf(form)) ?? "{}");
  // Not the ticks that name a tool's state, which lie outside their form.
  const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden], [type=password], [type=file])")];

  // A form that was taken is answered by a redirect, to a page with no error message.
  const wasTaken = performance.getEntriesByType("navigation")[0].redirectCount && !document.querySelector(".error[role=status]");
  if (wasTaken) sessionStorage.removeItem(sessionStorage.getItem("sent"));
  sessionStorage.removeItem("sent");

  for (const form of document.querySelectorAll("form[data-keep]")) {
    const entries = stored(form);
    for (const field of fieldsOf(form).filter((field) => field.name && !field.disabled && idOf(field) in entries)) {
      const value = entries[idOf(field)];
      if (isChoice(field)) field.checked = field.value === value;
      else field.value = value;
      if (value) field.closest("details")?.setAttribute("open", "");
    }
  }

  document.addEventListener("input", ({ target }) => {
    const form = target.closest("form[data-keep]");
    if (!form || !fieldsOf(form).includes(target)) return;
    const value = isChoice(target) && !target.checked ? null : target.value;
    sessionStorage.setItem(keyOf(form), JSON.stringify({ ...stored(form), [idOf(target)]: value }));
  });

  document.addEventListener("submit", ({ target, defaultPrevented }) => {
    if (target.dataset.keep && !defaultPrevented) sessionStorage.setItem("sent", keyOf(target));
  });
})();
