import { createClient } from '/jobs/client.js';

const [form, button, bar, status, download] = ['form', 'button', 'progress', 'output', '#rejected'].map((selector) =>
  document.querySelector(selector),
);

form.onsubmit = async (event) => {
  event.preventDefault();
  button.disabled = download.hidden = true;
  show('Uploading…', 0);
  try {
    const { token } = await (await fetch('/token', { method: 'POST' })).json();
    const client = createClient({ url: '/jobs', key: token });
    const options = {
      uploads: { csv: form.elements.csv.files[0] },
      onUpload: ({ done, total }) => show('Uploading…', done / total),
      onProgress: ({ done, total, message }) => show(message ?? `Imported ${done} of ${total} parts`, done / total),
    };
    const { imported, rejected, ignoredColumns, rejectedRows } = await client.run('import', {}, options);

    const ignored = ignoredColumns.length > 0 ? ` Columns left out: ${ignoredColumns.join(', ')}.` : '';
    show(`Imported ${imported.toLocaleString()} and rejected ${rejected.toLocaleString()}.${ignored}`, 1);
    if (rejectedRows) Object.assign(download, { href: rejectedRows.url, hidden: false });
  } catch (failure) {
    show(failure.error?.message ?? failure.message);
  }
  button.disabled = false;
};

function show(text, fraction) {
  status.textContent = text;
  Object.assign(bar, { value: fraction ?? 0, hidden: fraction === undefined });
}
