/** Reads names, inputs and results from the type of a tasks file, or of an array of tasks. */

export interface TaskShape<Name = string, Sent = unknown, Result = unknown, Signals = unknown> {
  readonly name: Name;
  readonly options: unknown;
  readonly '~types'?: { sent: Sent; result: Result; signals: Signals };
}

/** What a client knows when it is given no tasks. */
export type AnyTasks = TaskShape[];

type Members<Tasks> = Tasks extends readonly unknown[] ? Tasks[number] : Tasks[keyof Tasks];
/** An export may itself be an array or an object of tasks. */
type TasksIn<Value> = Value extends TaskShape
  ? Value
  : Value extends object
    ? Extract<Members<Value>, TaskShape>
    : never;
type TypesOf<Task, Name> =
  Task extends TaskShape<infer Own, infer Sent, infer Result, infer Signals>
    ? Name extends Own
      ? { sent: Sent; result: Result; signals: Signals }
      : never
    : never;

export type TaskName<Tasks> = TasksIn<Members<Tasks>>['name'];
export type InputOf<Tasks, Name> = TypesOf<TasksIn<Members<Tasks>>, Name>['sent'];
export type ResultOf<Tasks, Name> = AsJson<TypesOf<TasksIn<Members<Tasks>>, Name>['result']>;
/** What may be sent for each signal that the task declares. */
export type SignalsOf<Tasks, Name> = TypesOf<TasksIn<Members<Tasks>>, Name>['signals'];

/** The task's `ctx.uploads`, which has a member for each file. It is `unknown` where the tasks are. */
export type UploadsOf<Tasks, Name> = UploadsIn<TasksIn<Members<Tasks>>, Name>;
type UploadsIn<Task, Name> = Task extends { name: infer Own }
  ? Name extends Own
    ? Task extends { '~types'?: { uploads: infer Uploads } }
      ? Uploads
      : unknown
    : never
  : never;

/** The arguments after a task's name. The options may be left out unless the task needs a file. */
export type SubmitArguments<Input, Uploads, File, Options> = unknown extends Uploads
  ? Arguments<Input, Options & { uploads?: Record<string, File | undefined> }>
  : Record<never, never> extends Uploads
    ? Arguments<Input, Options & { uploads?: [keyof Uploads] extends [never] ? undefined : Files<Uploads, File> }>
    : [
        input: Record<never, never> extends Input ? Input | undefined : Input,
        options: Options & { uploads: Files<Uploads, File> },
      ];
type Files<Uploads, File> = { [Name in keyof Uploads]: File };

/** The arguments after a signal's name. A name that is not declared takes any value, since an admin may send it. */
export type SignalArguments<Signals, Name> = [Declared<Signals, Name>] extends [never]
  ? [value?: unknown]
  : Record<never, never> extends Declared<Signals, Name>
    ? [value?: Declared<Signals, Name>]
    : [value: Declared<Signals, Name>];
/** `Signals` is a union for a handle that may be of several tasks. */
type Declared<Signals, Name> = Signals extends unknown ? (Name extends keyof Signals ? Signals[Name] : never) : never;

/** The input may be left out where `{}` would do, since that is what is then sent. */
export type Arguments<Input, Options> =
  Record<never, never> extends Input ? [input?: Input, options?: Options] : [input: Input, options?: Options];

/** A handler's value after a round trip through JSON: a `Date` is text, a `Set` an array, and `void` is `null`. */
export type AsJson<Value> = Value extends void ? null : Plain<Value>;
type Plain<Value> = Value extends { toJSON(): infer Json } ? Fields<Json> : Fields<Value>;
type Fields<Value> =
  Value extends ReadonlyMap<infer Key, infer Item>
    ? PlainMap<Key, Item>
    : Value extends ReadonlySet<infer Item>
      ? Plain<Item>[]
      : Value extends { BYTES_PER_ELEMENT: number }
        ? number[]
        : Value extends object
          ? keyof Error extends DeclaredKey<Value>
            ? { name: string; message: string }
            : { [Key in keyof Value]: Plain<Value[Key]> }
          : Value;
/** A map need not have every key of its type. */
type PlainMap<Key, Item> = Key[] extends string[]
  ? string extends Key
    ? Record<string, Plain<Item>>
    : { [Name in Key & string]?: Plain<Item> }
  : Record<string, Plain<Item>>;
/** A record with string keys has the keys of an `Error` too, but is not one. */
type DeclaredKey<Value> = string extends keyof Value ? never : keyof Value;
