/* JPEG images, through libjpeg-turbo. */
#include "io/jpeg.h"

#include <setjmp.h>
#include <stdio.h>

/* It needs stdio.h first. */
#include <jpeglib.h>

#include <jerror.h>

/* Each scan of a progressive file may visit every block, however few bytes it takes. Encoders write about ten. */
enum { MOST_SCANS = 500 };

typedef struct handler {
  struct jpeg_error_mgr manager; /* first, so that it leads here */
  jmp_buf escape;
  cudalua_error *error;
} handler;

/* Leaves the library, once the error is filled in. */
static _Noreturn void escape(j_common_ptr codec) { longjmp(((handler *)codec->err)->escape, 1); }

static cudalua_error *error_of(j_common_ptr codec) { return ((handler *)codec->err)->error; }

static _Noreturn void refuse(j_common_ptr codec, const char *cause) {
  cudalua_error_set(error_of(codec), CUDALUA_ERROR_GENERAL, "%s", cause);
  escape(codec);
}

static void on_error(j_common_ptr codec) {
  int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF) refuse(codec, "the file is cut short");
  if (code == JWRN_HIT_MARKER) refuse(codec, "its data ends before its pixels do");
  if (code == JERR_OUT_OF_MEMORY) refuse(codec, "out of host memory");
  char message[JMSG_LENGTH_MAX];
  codec->err->format_message(codec, message);
  refuse(codec, message);
}

/* The library only warns of damage, and makes up the pixels that it lacks. The warnings that are let pass are for
   quirks of cameras, which cost no pixels. */
static void on_message(j_common_ptr codec, int level) {
  int code = codec->err->msg_code;
  bool is_quirk = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                  code == JWRN_NOT_SEQUENTIAL;
  if (level < 0 && !is_quirk) on_error(codec);
}

static struct jpeg_error_mgr *handle_with(handler *self, cudalua_error *error) {
  jpeg_std_error(&self->manager);
  self->manager.error_exit = on_error;
  self->manager.emit_message = on_message;
  self->error = error;
  return &self->manager;
}

static void limit_scans(j_common_ptr codec) {
  if (((j_decompress_ptr)codec)->input_scan_number <= MOST_SCANS) return;
  cudalua_error_set(error_of(codec), CUDALUA_ERROR_GENERAL, "it has more scans than the limit, %d", MOST_SCANS);
  escape(codec);
}

/* A Huffman code takes at least a bit for each block. An arithmetic one can take less, so a picture of modest size is
   left for the decoder to judge. */
static bool claims_too_much(j_decompress_ptr codec, size_t file_size) {
  enum { MODEST_BLOCKS = 1 << 20 };
  size_t blocks = 0;
  for (int i = 0; i < codec->num_components; i++)
    blocks += (size_t)codec->comp_info[i].width_in_blocks * codec->comp_info[i].height_in_blocks;
  return blocks > MODEST_BLOCKS && blocks / 8 > file_size;
}

static void read_header(j_decompress_ptr codec, size_t file_size, cudalua_picture *picture) {
  j_common_ptr common = (j_common_ptr)codec;
  jpeg_read_header(codec, TRUE);
  if (codec->out_color_space == JCS_UNKNOWN) refuse(common, "its colours are not gray, RGB or CMYK");
  if (claims_too_much(codec, file_size)) refuse(common, "its header claims more pixels than the file can hold");
  picture->width = codec->image_width;
  picture->height = codec->image_height;
  picture->channels = codec->out_color_space == JCS_GRAYSCALE ? 1 : 3;
  picture->sample_bytes = 1;
  if (!cudalua_picture_check_size(picture, picture->channels, error_of(common))) escape(common);
}

/* By Adobe's convention, which writers follow, a sample is the light that its ink lets through. */
static void convert_inks(const JSAMPLE *inks, JSAMPLE *rgb, size_t width) {
  for (size_t x = 0; x < width; x++)
    for (size_t i = 0; i < 3; i++) rgb[3 * x + i] = (JSAMPLE)((inks[4 * x + i] * inks[4 * x + 3] + 127) / 255);
}

static void read_rows(j_decompress_ptr codec, const cudalua_picture *picture) {
  jpeg_start_decompress(codec);
  JSAMPARRAY inks = NULL;
  if (codec->out_color_space == JCS_CMYK)
    inks = codec->mem->alloc_sarray((j_common_ptr)codec, JPOOL_IMAGE, 4 * picture->width, 1);
  for (size_t y = 0; y < picture->height; y++) {
    JSAMPROW row = cudalua_picture_row(picture, y);
    jpeg_read_scanlines(codec, inks ? inks : &row, 1);
    if (inks) convert_inks(inks[0], row, picture->width);
  }
  jpeg_finish_decompress(codec);
}

static bool try_decode(j_decompress_ptr codec, struct jpeg_progress_mgr *progress, cudalua_span file,
                       cudalua_picture *picture) {
  if (setjmp(((handler *)codec->err)->escape)) return false;
  jpeg_create_decompress(codec);
  codec->progress = progress;
  jpeg_mem_src(codec, file.data, file.size);
  read_header(codec, file.size, picture);
  if (picture->samples) read_rows(codec, picture);
  return true;
}

bool cudalua_jpeg_decode(cudalua_span file, cudalua_picture *picture, cudalua_error *error) {
  handler errors;
  struct jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
  struct jpeg_decompress_struct codec = {.err = handle_with(&errors, error)};
  bool ok = try_decode(&codec, &progress, file, picture);
  jpeg_destroy_decompress(&codec);
  return ok;
}

typedef struct destination {
  struct jpeg_destination_mgr manager; /* first, so that it leads here */
  cudalua_text *file;
  JOCTET chunk[1 << 14];
} destination;

static void start_chunk(j_compress_ptr codec) {
  destination *self = (destination *)codec->dest;
  self->manager.next_output_byte = self->chunk;
  self->manager.free_in_buffer = sizeof self->chunk;
}

static void keep_chunk(j_compress_ptr codec, size_t unused) {
  destination *self = (destination *)codec->dest;
  cudalua_text_add(self->file, self->chunk, sizeof self->chunk - unused);
  if (!cudalua_text_check(self->file, error_of((j_common_ptr)codec))) escape((j_common_ptr)codec);
}

static boolean keep_full_chunk(j_compress_ptr codec) {
  keep_chunk(codec, 0);
  start_chunk(codec);
  return TRUE;
}

static void keep_last_chunk(j_compress_ptr codec) { keep_chunk(codec, codec->dest->free_in_buffer); }

static void encode(j_compress_ptr codec, const cudalua_picture *picture, int quality) {
  codec->image_width = picture->width;
  codec->image_height = picture->height;
  codec->input_components = picture->channels;
  codec->in_color_space = picture->channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(codec);
  jpeg_set_quality(codec, quality, TRUE);
  jpeg_start_compress(codec, TRUE);
  for (size_t y = 0; y < picture->height; y++) {
    JSAMPROW row = cudalua_picture_row(picture, y);
    jpeg_write_scanlines(codec, &row, 1);
  }
  jpeg_finish_compress(codec);
}

static bool try_encode(j_compress_ptr codec, destination *to, const cudalua_picture *picture, int quality) {
  if (setjmp(((handler *)codec->err)->escape)) return false;
  jpeg_create_compress(codec);
  codec->dest = &to->manager;
  encode(codec, picture, quality);
  return true;
}

bool cudalua_jpeg_encode(const cudalua_picture *picture, int quality, cudalua_text *file, cudalua_error *error) {
  handler errors;
  destination to = {.manager = {.init_destination = start_chunk,
                                .empty_output_buffer = keep_full_chunk,
                                .term_destination = keep_last_chunk},
                    .file = file};
  struct jpeg_compress_struct codec = {.err = handle_with(&errors, error)};
  bool ok = try_encode(&codec, &to, picture, quality);
  jpeg_destroy_compress(&codec);
  return ok;
}
