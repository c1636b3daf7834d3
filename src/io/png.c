/* PNG images, through libpng. */
#include "io/png.h"

#include <png.h>
#include <string.h>

/* Deflate cannot shrink data by more than this. */
enum { BEST_COMPRESSION = 1032 };

static void on_error(png_structp png, png_const_charp message) {
  cudalua_error_set(png_get_error_ptr(png), CUDALUA_ERROR_GENERAL, "%s", message);
  png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static void read_bytes(png_structp png, png_bytep to, size_t size) {
  cudalua_span *rest = png_get_io_ptr(png);
  if (size > rest->size) png_error(png, "the file is cut short");
  memcpy(to, rest->data, size);
  *rest = (cudalua_span){(const char *)rest->data + size, rest->size - size};
}

static void write_bytes(png_structp png, png_bytep from, size_t size) {
  cudalua_text *file = png_get_io_ptr(png);
  cudalua_text_add(file, from, size);
  if (file->failed) png_error(png, "out of host memory");
}

static void flush_nothing(png_structp png) { (void)png; }

static void use_host_order(png_structp png) {
  if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) png_set_swap(png);
}

/* Before libpng allocates its rows. A palette may give four bytes to a pixel. */
static void check_size(png_structp png, png_infop info, const cudalua_picture *picture) {
  bool has_palette = png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE;
  int pixel = has_palette ? 4 : png_get_channels(png, info) * (png_get_bit_depth(png, info) == 16 ? 2 : 1);
  if (!cudalua_picture_check_size(picture, pixel, png_get_error_ptr(png))) png_longjmp(png, 1);
}

static void decode(png_structp png, png_infop info, size_t file_size, cudalua_picture *picture) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);
  picture->width = png_get_image_width(png, info);
  picture->height = png_get_image_height(png, info);
  if (png_get_rowbytes(png, info) > file_size * BEST_COMPRESSION / picture->height)
    png_error(png, "its header claims more pixels than the file can hold");
  if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) png_set_palette_to_rgb(png);
  else if (png_get_bit_depth(png, info) < 8) png_set_expand_gray_1_2_4_to_8(png);
  check_size(png, info, picture);
  use_host_order(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  picture->channels = png_get_channels(png, info);
  picture->sample_bytes = png_get_bit_depth(png, info) / 8;
  if (!picture->samples) return;
  for (int pass = 0; pass < passes; pass++)
    for (size_t y = 0; y < picture->height; y++) png_read_row(png, cudalua_picture_row(picture, y), NULL);
  png_read_end(png, NULL);
}

static bool try_decode(png_structp png, png_infop info, cudalua_span *file, cudalua_picture *picture) {
  if (setjmp(png_jmpbuf(png))) return false;
  png_set_read_fn(png, file, read_bytes);
  decode(png, info, file->size, picture);
  return true;
}

bool cudalua_png_decode(cudalua_span file, cudalua_picture *picture, cudalua_error *error) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  bool ok = info ? try_decode(png, info, &file, picture) : cudalua_fail_memory(error);
  png_destroy_read_struct(&png, &info, NULL);
  return ok;
}

static bool try_encode(png_structp png, png_infop info, const cudalua_picture *picture, cudalua_text *file) {
  static const int colors[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                               PNG_COLOR_TYPE_RGB_ALPHA};
  if (setjmp(png_jmpbuf(png))) return false;
  png_set_write_fn(png, file, write_bytes, flush_nothing);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, picture->width, picture->height, 8 * picture->sample_bytes, colors[picture->channels - 1],
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  use_host_order(png);
  for (size_t y = 0; y < picture->height; y++) png_write_row(png, cudalua_picture_row(picture, y));
  png_write_end(png, NULL);
  return true;
}

bool cudalua_png_encode(const cudalua_picture *picture, cudalua_text *file, cudalua_error *error) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
  png_infop info = png_create_info_struct(png);
  bool ok = info ? try_encode(png, info, picture, file) : cudalua_fail_memory(error);
  png_destroy_write_struct(&png, &info);
  return ok;
}
