import type { VNode } from 'preact';
import type { Field } from '../text/input-form.js';

/** The props that tie a form control to a piece of state. */
export function bindTo(value: string, set: (value: string) => void): { value: string; onInput(event: Event): void } {
  return { value, onInput: ({ currentTarget }) => set((currentTarget as HTMLInputElement).value) };
}

export function InputField(props: { field: Field; text: string; onType: (text: string) => void }): VNode {
  const { field, text, onType } = props;
  const { name, kind, required, choices, description, hint } = field;
  const control = { ...bindTo(text, onType), 'aria-required': required };
  const traits = [kind === 'json' && 'JSON', kind === 'number' && 'number', !required && 'optional'].filter(Boolean);
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: each kind has one
    <label>
      <span>
        {name} <small>{traits.join(', ')}</small>
      </span>
      {kind === 'choice' && (
        <select {...control}>
          <option value="">{hint && `Default: ${hint}`}</option>
          {choices.map((choice) => (
            <option key={choice} value={choice}>
              {`${JSON.parse(choice)}`}
            </option>
          ))}
        </select>
      )}
      {kind === 'json' && <textarea {...control} rows={3} spellcheck={false} placeholder={hint} />}
      {(kind === 'text' || kind === 'number') && <input {...control} placeholder={hint} />}
      {description && <small>{description}</small>}
    </label>
  );
}
