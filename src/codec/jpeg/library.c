/* A shim over libjpeg-turbo's libjpeg interface. TurboJPEG reports only a file's first warning, so
 * that stray bytes can hide a truncation; this interface reports them all, but leaves through
 * longjmp, which must not cross Rust frames. The structures mirror those in Rust. */

#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
#include <jerror.h>

#ifdef WITH_SIMD
const int shardlens_jpeg_has_simd = 1;
#elif defined(SHARDLENS_REQUIRE_SIMD)
#error "libjpeg-turbo was built without SIMD, which SHARDLENS_REQUIRE_SIMD=1 forbids: install nasm, run `cargo clean --release -p turbojpeg-sys`, and build again"
#else
#warning "libjpeg-turbo was built without SIMD, so progressive and CMYK JPEG files will decode more slowly: install nasm, run `cargo clean --release -p turbojpeg-sys`, and build again"
const int shardlens_jpeg_has_simd = 0;
#endif

enum { STRIP_ROWS = 16, MAX_SCANS = 500 };
enum { TASK_HEADER, TASK_CHECK, TASK_REGION };
enum { COLOURS_STATED, COLOURS_RGB, COLOURS_YCBCR };

typedef struct {
  uint32_t task;
  /* Goes on where image data is missing, as libjpeg does by itself. */
  uint32_t tolerant;
  uint32_t colours;
  uint32_t left, top, width, height;
  /* The size that the image must have (TASK_REGION), or else that it was found to have. */
  uint32_t image_width, image_height, components;
  uint64_t max_pixels;
  /* Receives each row of the region: one byte a pixel for grey, else four. */
  void (*receive)(void *context, uint32_t y, const uint8_t *pixels);
  void *context;
  char message[JMSG_LENGTH_MAX];
} request;

typedef struct {
  struct jpeg_decompress_struct info;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf exit;
  request *request;
  int reached_end;
} session;

static void refuse(session *self, const char *cause) {
  snprintf(self->request->message, JMSG_LENGTH_MAX, "%s", cause);
  longjmp(self->exit, 1);
}

static void refuse_truncated(session *self) { refuse(self, "it is cut short"); }

static void on_error(j_common_ptr info) {
  session *self = (session *)info;
  if (self->reached_end) refuse_truncated(self);
  info->err->format_message(info, self->request->message);
  longjmp(self->exit, 1);
}

/* Warnings that mean lost pixels are errors. The rest, such as stray bytes, change nothing. */
static void on_message(j_common_ptr info, int level) {
  if (level >= 0 || ((session *)info)->request->tolerant) return;
  switch (info->err->msg_code) {
  case JWRN_JPEG_EOF:
    ((session *)info)->reached_end = 1;
    break;
  case JWRN_HIT_MARKER:
    refuse_truncated((session *)info);
    break;
  case JWRN_HUFF_BAD_CODE:
  case JWRN_ARITH_BAD_CODE:
  case JWRN_MUST_RESYNC:
    on_error(info);
  }
}

static void on_progress(j_common_ptr info) {
  session *self = (session *)info;
  if (self->info.input_scan_number > MAX_SCANS) refuse(self, "it has more than 500 scans");
}

static void read_header(session *self) {
  j_decompress_ptr info = &self->info;
  request *request = self->request;
  jpeg_read_header(info, TRUE);
  if (request->colours != COLOURS_STATED && info->num_components == 3)
    info->jpeg_color_space = request->colours == COLOURS_RGB ? JCS_RGB : JCS_YCbCr;
  if (info->data_precision != 8) refuse(self, "it does not have 8 bits a sample");
  if (info->jpeg_color_space == JCS_UNKNOWN) refuse(self, "it is not grey, colour or CMYK");
  if ((uint64_t)info->image_width * info->image_height > request->max_pixels)
    refuse(self, "it has more than 2^28 pixels");
  if (request->task != TASK_REGION) {
    request->image_width = info->image_width;
    request->image_height = info->image_height;
    request->components = info->num_components;
    /* Every coefficient is still parsed, but hardly any pixel is computed. */
    info->scale_denom = 8;
  } else if (request->image_width != info->image_width ||
             request->image_height != info->image_height ||
             request->components != (uint32_t)info->num_components) {
    refuse(self, "its size is not the recorded one");
  }
  if (info->num_components == 3) info->out_color_space = JCS_EXT_RGBX;
}

/* Restricts decoding to the region's columns, and returns the first column that is decoded. */
static JDIMENSION crop_columns(session *self) {
  j_decompress_ptr info = &self->info;
  JDIMENSION left = 0, right = info->output_width;
  /* Smoothing of progressive files looks at neighbouring blocks, so they keep their width. */
  if (self->request->task == TASK_REGION && !info->progressive_mode) {
    /* Upsampling treats the crop's edge as the image's, so keep that edge one MCU away. */
    JDIMENSION margin = info->max_h_samp_factor > 1 ? info->max_h_samp_factor * DCTSIZE : 0;
    JDIMENSION end = self->request->left + self->request->width + margin;
    if (self->request->left > margin) left = self->request->left - margin;
    if (end < right) right = end;
  }
  JDIMENSION width = right - left;
  jpeg_crop_scanline(info, &left, &width);
  return left;
}

static void read_rows(session *self, JDIMENSION first_column) {
  j_decompress_ptr info = &self->info;
  request *request = self->request;
  int checking = request->task == TASK_CHECK;
  size_t skipped = (size_t)(request->left - first_column) * info->output_components;
  JDIMENSION bottom = checking ? info->output_height : request->top + request->height;
  JSAMPARRAY strip = info->mem->alloc_sarray(
      (j_common_ptr)info, JPOOL_IMAGE, (info->output_width + 1) * 4, STRIP_ROWS);
  /* Colour conversion writes aligned rows past the cache, and these are read again at once. */
  for (int row = 0; row < STRIP_ROWS; row++) strip[row] += 4;

  if (request->top > 0) jpeg_skip_scanlines(info, request->top);
  while (info->output_scanline < bottom) {
    JDIMENSION y = info->output_scanline, wanted = bottom - y;
    JDIMENSION count = jpeg_read_scanlines(info, strip, wanted < STRIP_ROWS ? wanted : STRIP_ROWS);
    if (count == 0) refuse_truncated(self);
    for (JDIMENSION row = 0; row < count && !checking; row++)
      request->receive(request->context, y + row - request->top, strip[row] + skipped);
  }
}

static int run(session *self, const uint8_t *bytes, size_t len) {
  if (setjmp(self->exit)) return 1;
  jpeg_create_decompress(&self->info);
  self->info.progress = &self->progress;
  jpeg_mem_src(&self->info, bytes, len);
  read_header(self);
  /* One Huffman scan shows by itself whether its data ran out. Others need their end marker. */
  int needs_end = jpeg_has_multiple_scans(&self->info) || self->info.arith_code;
  jpeg_start_decompress(&self->info);
  /* This also refuses lossless files, whose tables are of another kind. */
  JDIMENSION first_column = crop_columns(self);
  if (self->request->task == TASK_HEADER) {
    J_COLOR_SPACE colours = self->info.jpeg_color_space;
    int is_known = colours == JCS_GRAYSCALE || colours == JCS_YCbCr;
    return needs_end || !(is_known || self->request->colours == COLOURS_RGB);
  }
  read_rows(self, first_column);
  if (needs_end && self->reached_end) refuse_truncated(self);
  return 0;
}

/* Returns 0, or 1 with the cause in request->message. */
int shardlens_jpeg_decode(const uint8_t *bytes, size_t len, request *request) {
  /* A fresh decoder each time: a reused one would lend one file's tables to the next. */
  session self;
  memset(&self, 0, sizeof self);
  self.request = request;
  self.info.err = jpeg_std_error(&self.errors);
  self.errors.error_exit = on_error;
  self.errors.emit_message = on_message;
  self.progress.progress_monitor = on_progress;
  int failed = run(&self, bytes, len);
  jpeg_destroy_decompress(&self.info);
  return failed;
}
