/** What a bucket holds under a prefix, a page at a time. */
import type { Bucket, Query } from './bucket.js';
import type { XmlElement } from './xml.js';

export interface UnfinishedUpload {
  key: string;
  uploadId: string;
}

export async function* objectPages(bucket: Bucket, prefix: string): AsyncGenerator<string[]> {
  const markers = { 'continuation-token': 'NextContinuationToken' };
  for await (const page of pages(bucket, { 'list-type': '2', prefix }, 'ListBucketResult', markers)) {
    yield page.all('Contents').map((object) => object.textOf('Key'));
  }
}

export async function* uploadPages(bucket: Bucket, prefix: string): AsyncGenerator<UnfinishedUpload[]> {
  const markers = { 'key-marker': 'NextKeyMarker', 'upload-id-marker': 'NextUploadIdMarker' };
  const query = { uploads: '', prefix, 'max-uploads': '1000' };
  for await (const page of pages(bucket, query, 'ListMultipartUploadsResult', markers)) {
    yield page.all('Upload').map((upload) => ({ key: upload.textOf('Key'), uploadId: upload.textOf('UploadId') }));
  }
}

/** `markers` gives, for each parameter that asks for the next page, the element that holds its value. */
async function* pages(bucket: Bucket, query: Query, expect: string, markers: Query): AsyncGenerator<XmlElement> {
  let cursor: Query = {};
  for (;;) {
    const { xml } = await bucket.call({ method: 'GET', query: { ...query, ...cursor }, expect });
    yield xml;
    if (xml.textOf('IsTruncated') !== 'true') return;
    const next = Object.fromEntries(Object.entries(markers).map(([name, element]) => [name, xml.textOf(element)]));
    if (JSON.stringify(next) === JSON.stringify(cursor)) throw new Error('S3 gave the same page of a listing twice.');
    cursor = next;
  }
}
