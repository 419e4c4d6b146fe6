/** What an import statement sees of a module that was written as CommonJS. */
import type { Linkage } from './tsconfig.js';

/** What a statement imports: named exports, `export *`, `* as x`, or the default with any named exports. */
export type Binding = 'names' | 'all' | 'namespace' | 'default';

export interface Loaded {
  exports: unknown;
  isModule: boolean;
  /** Only for a file that the loader ran itself. */
  path?: string;
}

export function viewOf({ exports, isModule }: Loaded, binding: Binding, linkage: Linkage, byImport: boolean): unknown {
  if (isModule || binding === 'names' || binding === 'all') return exports;
  if (binding === 'namespace' && linkage.callableNamespaces && typeof exports === 'function') return exports;
  const members = Object(exports) as Record<string, unknown>;
  if (members.__esModule && !(byImport && linkage.followsNode)) return exports;
  const view = Object.create(null, { default: { value: exports, enumerable: true } }) as object;
  for (const name of Object.getOwnPropertyNames(members)) {
    const enumerable = Object.prototype.propertyIsEnumerable.call(members, name);
    if (name !== 'default') Object.defineProperty(view, name, { get: () => members[name], enumerable });
  }
  return view;
}

/**
 * The exports of a module that is still loading, in a cycle. Under `tsc`'s CommonJS, an export that is not yet defined
 * is `undefined`. Entities that name each other in their decorators' metadata rely on that.
 */
export function unfinished(exports: unknown): unknown {
  if (!(Object(exports) as { __esModule?: boolean }).__esModule) return exports;
  return new Proxy(exports as object, {
    get(target, name): unknown {
      try {
        return Reflect.get(target, name);
      } catch (error) {
        if (error instanceof ReferenceError) return undefined;
        throw error;
      }
    },
  });
}
