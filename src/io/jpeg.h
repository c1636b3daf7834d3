/* JPEG images, through libjpeg-turbo. */
#ifndef CUDALUA_JPEG_H
#define CUDALUA_JPEG_H

#include "io/picture.h"

/* Gives gray or RGB, in the stored orientation. No colour profile is applied. */
cudalua_decoder cudalua_jpeg_decode;
/* Takes gray or RGB, with samples of one byte, and a quality from 1 to 100. */
bool cudalua_jpeg_encode(const cudalua_picture *picture, int quality, cudalua_text *file, cudalua_error *error);

#endif
