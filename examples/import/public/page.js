const [form, button, bar, status, download] = ['form', 'button', 'progress', 'output', '#rejected'].map((selector) =>
  document.querySelector(selector),
);

form.onsubmit = async (event) => {
  event.preventDefault();
  button.disabled = download.hidden = true;
  show('Uploading…');
  try {
    const { token } = await call('/token', { method: 'POST' });
    const headers = { authorization: `Bearer ${token}` };
    const { id } = await call('/jobs/v1/tasks/import', { method: 'POST', headers, body: new FormData(form) });
    await watch(`/jobs/v1/operations/${id}/events?token=${token}`);

    const resultUrl = new URL(`/jobs/v1/operations/${id}/result`, location.href);
    const { imported, rejected, ignoredColumns, rejectedRows } = await call(resultUrl, { headers });
    const ignored = ignoredColumns.length > 0 ? ` Columns left out: ${ignoredColumns.join(', ')}.` : '';
    show(`Imported ${imported.toLocaleString()} and rejected ${rejected.toLocaleString()}.${ignored}`, 1);
    if (rejectedRows) Object.assign(download, { href: new URL(rejectedRows.url, resultUrl), hidden: false });
  } catch (error) {
    show(error.message);
    bar.hidden = true;
  }
  button.disabled = false;
};

/** Shows the progress until the operation ends. The browser reconnects by itself. */
function watch(url) {
  const events = new EventSource(url);
  return new Promise((resolve, reject) => {
    function update({ data }) {
      const { progress, finishedAt } = JSON.parse(data);
      if (finishedAt) resolve();
      else if (!progress) show('Waiting to start…');
      else
        show(
          progress.message ?? `Imported ${progress.done} of ${progress.total} parts`,
          progress.done / progress.total,
        );
    }
    events.addEventListener('status', update);
    events.addEventListener('progress', update);
    events.onerror = () => {
      if (events.readyState === EventSource.CLOSED) reject(new Error('Lost sight of the import, which goes on.'));
    };
  }).finally(() => events.close());
}

/** With no fraction, the bar shows only that something is going on. */
function show(text, fraction) {
  status.textContent = text;
  bar.hidden = false;
  if (fraction === undefined) bar.removeAttribute('value');
  else bar.value = fraction;
}

async function call(url, options) {
  const response = await fetch(url, options);
  const body = await response.json();
  if (!response.ok) throw new Error(body.error?.message ?? body.detail);
  return body;
}
