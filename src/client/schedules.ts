import type { Schedule, ScheduleList, ScheduleRequest } from '../protocol/wire.js';
import { type RestClient, type ScheduleFilter, type TenantOption, toJson } from './rest-client.js';
import type { InputOf, TaskName } from './task-types.js';

type Empty = Record<never, never>;
/** The input may be left out where `{}` would do. */
type TypedSchedule<Name, Input> = Omit<ScheduleRequest, 'task' | 'input'> & { task: Name } & (Empty extends Input
    ? { input?: Input }
    : { input: Input });

/** The schedules of the key's tenant, or of the one that an admin names. */
export class Schedules<Tasks> {
  readonly #rest: RestClient;

  constructor(rest: RestClient) {
    this.#rest = rest;
  }

  /** Makes the schedule, or replaces the one of that name. */
  async put<Name extends TaskName<Tasks>>(
    name: string,
    schedule: TypedSchedule<Name, InputOf<Tasks, Name>>,
    options?: TenantOption,
  ): Promise<Schedule> {
    return this.#rest.putSchedule(name, toJson(schedule), options);
  }

  async get(name: string, options?: TenantOption): Promise<Schedule> {
    return this.#rest.getSchedule(name, options);
  }

  async delete(name: string, options?: TenantOption): Promise<void> {
    return this.#rest.deleteSchedule(name, options);
  }

  /** A page, oldest first. */
  list(filter?: ScheduleFilter): Promise<ScheduleList> {
    return this.#rest.listSchedules(filter);
  }
}
