/** A value that is opened on first use, and again on the next use if that failed. */
export class Lazy<Value, Argument = void> {
  /** Unset before the first use, and after a failure. */
  promise: Promise<Value> | undefined;

  constructor(private readonly open: (argument: Argument) => Promise<Value>) {}

  get(argument: Argument): Promise<Value> {
    this.promise ??= this.open(argument).catch((error: unknown) => {
      this.promise = undefined;
      throw error;
    });
    return this.promise;
  }
}
