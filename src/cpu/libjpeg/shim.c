// Calls libjpeg on behalf of mod.rs, which declares these structs again and documents them.
//
// libjpeg leaves a failed call by a long jump. That is done here, in C, so that no jump crosses a
// Rust frame, and so that a bad file is an error even in a program that aborts on panics.
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// These need stdio.h first.
#include "jerror.h"
#include "jpeglib.h"

// Each scan may visit every block, however few bytes it has. Encoders write about ten.
enum { MAX_SCANS = 100 };
// libjpeg smooths a progressive picture unless it has every bit of this many coefficients.
enum { SMOOTHED_COEFFICIENTS = 10 };

typedef enum { NO_FAULT, CORRUPT, CUT_OFF, TOO_LARGE, TOO_MANY_SCANS, NO_MEMORY, STOPPED } Cause;
typedef enum { GREY, YCBCR, RGB, CMYK, UNKNOWN } Colours;

typedef struct {
  Cause cause;
  char text[JMSG_LENGTH_MAX];
} Fault;

typedef struct {
  Fault damage, failure;
  size_t sound_bytes;
} Report;

typedef struct {
  size_t bytes;
  uint32_t width, height;
  Colours colours;
  bool has_several_scans, is_arithmetic;
} Header;

typedef struct {
  uint8_t counts[16], symbols[256];
} Codes;

typedef struct {
  uint32_t across, down, side, width, height;
  uint16_t quantisers[64];
  Codes dc, ac;
} Component;

typedef struct {
  uint32_t restart_interval;
  Component components[3];
} Coding;

typedef struct {
  // First, so that a callback's argument points at the whole.
  struct jpeg_decompress_struct jpeg;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf way_out;
  const uint8_t* file;
  size_t length;
  bool (*should_stop)(const void*);
  const void* job;
  bool is_past_header, has_run_out;
  jvirt_barray_ptr* coefficients;
  Report report;
} Decoder;

// Makes the calling function return false if libjpeg fails.
#define GUARD(d) \
  if (setjmp((d)->way_out)) return false

static size_t bytes_read(const Decoder* d) {
  return d->has_run_out ? d->length : d->length - d->jpeg.src->bytes_in_buffer;
}

static void note(Decoder* d, Fault* fault, Cause cause) {
  fault->cause = cause == CORRUPT && d->has_run_out ? CUT_OFF : cause;
  d->errors.format_message((j_common_ptr)d, fault->text);
}

static void fail(Decoder* d, Cause cause) {
  note(d, &d->report.failure, cause);
  longjmp(d->way_out, 1);
}

static void on_error(j_common_ptr jpeg) {
  int code = jpeg->err->msg_code;
  if (code == JERR_IMAGE_TOO_BIG) fail((Decoder*)jpeg, TOO_LARGE);
  fail((Decoder*)jpeg, code == JERR_OUT_OF_MEMORY ? NO_MEMORY : CORRUPT);
}

static void on_message(j_common_ptr jpeg, int level) {
  Decoder* d = (Decoder*)jpeg;
  int code = d->errors.msg_code;
  d->has_run_out |= code == JWRN_JPEG_EOF;
  // Some cameras leave a scan's unused fields at zero. That, and oddities in a header that can
  // still be read, cost no pixel.
  bool is_harmless = code == JWRN_NOT_SEQUENTIAL || !(d->is_past_header || d->has_run_out);
  if (level < 0 && !is_harmless && !d->report.damage.cause) note(d, &d->report.damage, CORRUPT);
}

static void on_progress(j_common_ptr jpeg) {
  Decoder* d = (Decoder*)jpeg;
  if (d->should_stop(d->job)) fail(d, STOPPED);
  if (d->jpeg.input_scan_number > MAX_SCANS) fail(d, TOO_MANY_SCANS);
  if (d->has_run_out) return;
  d->report.sound_bytes = bytes_read(d) - (d->jpeg.unread_marker ? 2 : 0);
}

Decoder* frameseam_jpeg_new(const uint8_t* file, size_t length, bool (*should_stop)(const void*),
                            const void* job) {
  Decoder* d = calloc(1, sizeof(Decoder));
  if (!d) return NULL;
  d->jpeg.err = jpeg_std_error(&d->errors);
  d->errors.error_exit = on_error;
  d->errors.emit_message = on_message;
  d->progress.progress_monitor = on_progress;
  d->file = file;
  d->length = length;
  d->should_stop = should_stop;
  d->job = job;
  return d;
}

void frameseam_jpeg_free(Decoder* d) {
  jpeg_destroy_decompress(&d->jpeg);
  free(d);
}

const Report* frameseam_jpeg_report(const Decoder* d) { return &d->report; }

static Colours colours_of(J_COLOR_SPACE space) {
  if (space == JCS_GRAYSCALE) return GREY;
  if (space == JCS_YCbCr) return YCBCR;
  if (space == JCS_RGB) return RGB;
  return space == JCS_CMYK || space == JCS_YCCK ? CMYK : UNKNOWN;
}

bool frameseam_jpeg_read_header(Decoder* d, uint32_t shrink, Header* header) {
  GUARD(d);
  j_decompress_ptr jpeg = &d->jpeg;
  jpeg_create_decompress(jpeg);
  jpeg->progress = &d->progress;
  jpeg_mem_src(jpeg, d->file, d->length);
  jpeg_read_header(jpeg, TRUE);
  d->is_past_header = true;
  Colours colours = colours_of(jpeg->jpeg_color_space);
  jpeg->out_color_space = colours == CMYK ? JCS_CMYK : JCS_EXT_RGBA;
  jpeg->scale_denom = shrink;
  jpeg_calc_output_dimensions(jpeg);
  *header = (Header){.bytes = bytes_read(d),
                     .width = jpeg->output_width,
                     .height = jpeg->output_height,
                     .colours = colours,
                     .has_several_scans = jpeg_has_multiple_scans(jpeg),
                     .is_arithmetic = jpeg->arith_code};
  return true;
}

bool frameseam_jpeg_keep_components(Decoder* d, uint32_t* count) {
  GUARD(d);
  // A row has room for four.
  if (d->jpeg.num_components > 4)
    ERREXIT2(&d->jpeg, JERR_COMPONENT_COUNT, d->jpeg.num_components, 4);
  d->jpeg.jpeg_color_space = d->jpeg.out_color_space = JCS_UNKNOWN;
  jpeg_calc_output_dimensions(&d->jpeg);
  *count = d->jpeg.num_components;
  return true;
}

bool frameseam_jpeg_start(Decoder* d) {
  GUARD(d);
  jpeg_start_decompress(&d->jpeg);
  return true;
}

bool frameseam_jpeg_read_row(Decoder* d, uint8_t* row) {
  GUARD(d);
  return jpeg_read_scanlines(&d->jpeg, &row, 1) == 1;
}

bool frameseam_jpeg_keep_columns(Decoder* d, uint32_t* first, uint32_t* count) {
  GUARD(d);
  jpeg_crop_scanline(&d->jpeg, first, count);
  return true;
}

bool frameseam_jpeg_skip_rows(Decoder* d, uint32_t count) {
  GUARD(d);
  return jpeg_skip_scanlines(&d->jpeg, count) == count;
}

bool frameseam_jpeg_finish(Decoder* d) {
  GUARD(d);
  jpeg_finish_decompress(&d->jpeg);
  return true;
}

bool frameseam_jpeg_read_coefficients(Decoder* d) {
  GUARD(d);
  d->coefficients = jpeg_read_coefficients(&d->jpeg);
  return true;
}

bool frameseam_jpeg_skip_scans(Decoder* d) {
  GUARD(d);
  j_decompress_ptr jpeg = &d->jpeg;
  if (!jpeg->progressive_mode) return false;
  // In this mode libjpeg makes room for the coefficients, but reads none until it is asked.
  jpeg->buffered_image = TRUE;
  jpeg_start_decompress(jpeg);
  d->coefficients = jpeg_read_coefficients(jpeg);
  // The rest is as it would be once every scan had been read.
  for (int i = 0; i < jpeg->num_components; i++) {
    jpeg_component_info* component = &jpeg->comp_info[i];
    if (component->quant_tbl_no >= NUM_QUANT_TBLS) return false;
    component->quant_table = jpeg->quant_tbl_ptrs[component->quant_tbl_no];
    if (!component->quant_table) return false;
    memset(jpeg->coef_bits[i], 0, sizeof jpeg->coef_bits[i]);
  }
  jpeg->input_scan_number = 2;
  return true;
}

bool frameseam_jpeg_start_rows(Decoder* d) {
  GUARD(d);
  return jpeg_start_output(&d->jpeg, 1);
}

bool frameseam_jpeg_block_row(Decoder* d, uint32_t component, uint32_t y, JBLOCK** blocks,
                              size_t* count) {
  GUARD(d);
  if (!d->coefficients || component >= (uint32_t)d->jpeg.num_components) return false;
  *blocks = *d->jpeg.mem->access_virt_barray((j_common_ptr)d, d->coefficients[component], y, 1, 1);
  *count = d->jpeg.comp_info[component].width_in_blocks;
  return true;
}

static void copy_codes(const JHUFF_TBL* table, Codes* codes) {
  memcpy(codes->counts, table->bits + 1, sizeof codes->counts);
  memcpy(codes->symbols, table->huffval, sizeof codes->symbols);
}

static bool would_be_smoothed(const Decoder* d, int component) {
  for (int i = 0; d->jpeg.progressive_mode && i < SMOOTHED_COEFFICIENTS; i++)
    if (d->jpeg.coef_bits[component][i]) return true;
  return false;
}

bool frameseam_jpeg_coding(const Decoder* d, Coding* coding) {
  const struct jpeg_decompress_struct* jpeg = &d->jpeg;
  if (jpeg->num_components > 3 || (jpeg->arith_code && !d->coefficients)) return false;
  coding->restart_interval = jpeg->restart_interval;
  for (int i = 0; i < jpeg->num_components; i++) {
    const jpeg_component_info* from = &jpeg->comp_info[i];
    Component* to = &coding->components[i];
    if (!from->quant_table || would_be_smoothed(d, i)) return false;
    // A lone component is not interleaved, whatever its sampling factors say.
    to->across = jpeg->num_components > 1 ? from->h_samp_factor : 1;
    to->down = jpeg->num_components > 1 ? from->v_samp_factor : 1;
#if JPEG_LIB_VERSION >= 70
    to->side = from->DCT_h_scaled_size;
#else
    to->side = from->DCT_scaled_size;
#endif
    to->width = from->downsampled_width;
    to->height = from->downsampled_height;
    memcpy(to->quantisers, from->quant_table->quantval, sizeof to->quantisers);
    if (d->coefficients) continue;
    if (jpeg->cur_comp_info[i] != from) return false;
    copy_codes(jpeg->dc_huff_tbl_ptrs[from->dc_tbl_no], &to->dc);
    copy_codes(jpeg->ac_huff_tbl_ptrs[from->ac_tbl_no], &to->ac);
  }
  return true;
}
