// Saves each <form data-autosave> as it changes. The fields are never replaced, so a failed save keeps its text.
(() => {
  const DEBOUNCE_MS = 900;
  const waiting = new Map(); // form to timer
  const failed = new Set();
  const edited = new Set(); // forms that hold something unsaved
  let queue = Promise.resolve(); // saves run in order, so that the last response is the newest
  let running = 0;

  function showStatus(form, html, bad) {
    const status = form.querySelector("[data-status]");
    status.innerHTML = html;
    status.className = bad ? "saved bad" : "saved";
    if (bad) failed.add(form);
    else failed.delete(form);
  }

  function describeFailure(response) {
    if (!response) return "The server could not be reached.";
    if (response.redirected || response.status === 401) return "You are signed out. Sign in again in another tab.";
    return response.status === 403 ? "Your session or role has changed." : `The server answered ${response.status}.`;
  }

  // In a part with data-keep-entries, a field that is drawn again keeps its value and the focus.
  function redraw(part, html) {
    const focused = document.activeElement;
    const fields = part.matches("[data-keep-entries]") ? part.querySelectorAll("select, input:not([type=hidden])") : [];
    part.innerHTML = part.dataset.was = html;
    for (const field of fields) {
      part.querySelector(`[name="${field.name}"]`)?.replaceWith(field);
      if (field === focused) field.focus();
    }
  }

  function setFields(form, values) {
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    const tick = form.dataset.tick && document.getElementById(form.dataset.tick);
    if (tick) tick.value = `${values.seen}:${form.elements.tool.value}`;
  }

  async function send(form, submitter) {
    const body = new FormData(form, submitter?.isConnected ? submitter : null);
    showStatus(form, "Saving…");
    body.set("csrfmiddlewaretoken", document.cookie.match(/\bcsrftoken=(\w+)/)?.[1]); // signing in again changes it
    const options = { method: "POST", body, headers: { Accept: "application/json" } };
    const response = await fetch(form.getAttribute("action"), options).catch(() => null);
    const reply = response?.redirected ? null : await response?.json().catch(() => null);
    if (!reply) return showStatus(form, `Not saved. ${describeFailure(response)} <button class="small">Try again</button>`, true);
    showStatus(form, reply.status, !response.ok);
    if (!response.ok) return;
    if (!waiting.has(form)) edited.delete(form);
    setFields(form, { seen: reply.seen });
    for (const [id, values] of Object.entries(reply.fields)) {
      const other = document.getElementById(id);
      if (other && other !== form && !edited.has(other)) setFields(other, values);
    }
    form.querySelector("[data-once]")?.remove();
    for (const [id, html] of Object.entries(reply.html)) {
      const part = document.getElementById(id);
      if (part && part.dataset.was !== html) redraw(part, html);
    }
    for (const [id, shown] of Object.entries(reply.shown)) document.getElementById(id)?.toggleAttribute("hidden", !shown);
  }

  function save(form, submitter) {
    clearTimeout(waiting.get(form));
    waiting.delete(form);
    running += 1;
    queue = queue.then(() => send(form, submitter)).finally(() => (running -= 1));
  }

  window.pendingSaves = () => {
    for (const form of waiting.keys()) save(form);
    return queue;
  };

  document.addEventListener("input", ({ target }) => {
    const { form } = target;
    if (!form?.matches("[data-autosave]")) return;
    edited.add(form);
    if (target.type === "checkbox" && target.checked && target.name === "value") {
      // "None of these" and the other choices exclude each other.
      for (const box of form.elements.value) if ((box.value === "none") !== (target.value === "none")) box.checked = false;
    }
    if (target.matches("select, [type=checkbox], [type=radio]")) return save(form);
    clearTimeout(waiting.get(form));
    waiting.set(form, setTimeout(() => save(form), DEBOUNCE_MS));
  });

  document.addEventListener("focusout", ({ target }) => waiting.has(target.form) && save(target.form));

  document.addEventListener("submit", async (event) => {
    const { target: form, submitter } = event;
    if (form.matches("[data-autosave]")) {
      event.preventDefault();
      save(form, submitter);
    } else if ((running || waiting.size) && !form.matches("[data-upload]")) {
      event.preventDefault();
      await window.pendingSaves();
      form.requestSubmit(submitter);
    }
  }, true);

  // A link waits for the saves under way. "Keep theirs" discards this form's text.
  document.addEventListener("click", async (event) => {
    const link = event.target.closest("a[href]");
    if (link?.matches("[data-theirs]")) {
      event.preventDefault();
      failed.delete(link.closest("form"));
      link.closest("form").reset();
      await window.pendingSaves();
      location.reload();
    } else if (link && (running || waiting.size) && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      await window.pendingSaves();
      location.assign(link.href);
    }
  });

  window.addEventListener("beforeunload", (event) => {
    if (running || waiting.size || failed.size) event.preventDefault();
  });

  // Ticking tools: all that are shown, or with Shift all since the last one clicked.
  let last = null;
  document.addEventListener("click", ({ target, shiftKey }) => {
    if (!target.matches("[data-tick-all], [name=ticked]")) return;
    const boxes = [...document.querySelectorAll("[name=ticked]")];
    const ends = [boxes.indexOf(shiftKey && last ? last : target), boxes.indexOf(target)];
    const range = target.name ? boxes.slice(Math.min(...ends), Math.max(...ends) + 1) : boxes;
    for (const box of range) box.checked = target.checked;
    last = target.name ? target : null;
    const count = boxes.filter((box) => box.checked).length;
    Object.assign(document.querySelector("[data-tick-all]"), { checked: count === boxes.length, indeterminate: count % boxes.length });
    document.querySelector("[data-ticked]").textContent = count ? `${count} ticked` : "";
  });
})();
