/* SPDX-License-Identifier: Apache-2.0 */
/* Caps from flow definitions, and the reverse. */
#include "media.h"

#include <jansson.h>

#define AUDIO_LAYOUT "float32"

/* Both sides have the planes of each in the same order. */
static const struct {
    const char *layout;
    const char *format;
} formats[] = {
    { "v210", "v210" },
    { "uyvy", "UYVY" },
    { "nv12", "NV12" },
    { "p010", "P010_10LE" },
    { "rgba", "RGBA" },
    { "yuv420p", "I420" },
    { "yuv420p10le", "I420_10LE" },
    { "yuv420p12le", "I420_12LE" },
    { "yuv422p", "Y42B" },
    { "yuv422p10le", "I422_10LE" },
    { "yuv422p12le", "I422_12LE" },
    { "yuv444p", "Y444" },
    { "yuv444p10le", "Y444_10LE" },
    { "yuv444p12le", "Y444_12LE" },
    { "yuv444p16le", "Y444_16LE" },
    { "yuv411p", "Y41B" },
    { "yuv410p", "YUV9" },
    { "yuva420p", "A420" },
    { "yuva420p10le", "A420_10LE" },
    { "yuva422p10le", "A422_10LE" },
    { "yuva444p10le", "A444_10LE" },
    { "gbrp", "GBR" },
    { "gbrp10le", "GBR_10LE" },
    { "gbrp12le", "GBR_12LE" },
    { "gbrap", "GBRA" },
    { "gbrap10le", "GBRA_10LE" },
    { "gbrap12le", "GBRA_12LE" },
    { "gray", "GRAY8" },
    { "gray16le", "GRAY16_LE" },
};

/* NMOS's names for GStreamer's colorimetries. The first row that fits is taken. */
static const struct colour {
    const char *colorspace;
    const char *transfer;
    const char *colorimetry;
} colours[] = {
    { "BT709", "SDR", "bt709" },       { "BT601", "SDR", "bt601" },
    { "BT2020", "SDR", "bt2020-10" },  { "BT2100", "PQ", "bt2100-pq" },
    { "BT2100", "HLG", "bt2100-hlg" }, { "BT2020", "PQ", "bt2100-pq" },
    { "BT2020", "HLG", "bt2100-hlg" }, { "BT2100", "SDR", "bt2020-10" },
};

/* It names no field that caps may leave out, since it would then refuse those that do. */
GstCaps *media_template(void)
{
    g_autoptr(GString) text = g_string_new("video/x-raw, format = {");

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        g_string_append_printf(text, "%s %s", i ? "," : "", formats[i].format);
    g_string_append(text, "}, width = [1, 32768], height = [1, 32768]; "
                          "audio/x-raw, format = F32LE, layout = interleaved, "
                          "rate = [1, 10000000], channels = [1, 128]");
    return gst_caps_from_string(text->str);
}

static bool member_is(const json_t *root, const char *name, const char *fallback, const char *value)
{
    const char *given = json_string_value(json_object_get(root, name));

    return g_ascii_strcasecmp(given ? given : fallback, value) == 0;
}

static void take_colour(GstVideoInfo *video, const struct colour *colour)
{
    GstVideoColorimetry named;

    gst_video_colorimetry_from_string(&named, colour->colorimetry);
    if (GST_VIDEO_INFO_IS_YUV(video)) {
        video->colorimetry = named;
    } else if (GST_VIDEO_INFO_IS_RGB(video) && colour != colours) { /* Else it stays sRGB. */
        video->colorimetry.primaries = named.primaries;
        video->colorimetry.transfer = named.transfer;
    }
}

static void read_colour(const char *definition, GstVideoInfo *video)
{
    json_t *root = json_loads(definition, 0, NULL);
    bool has_transfer = false;

    for (const struct colour *c = colours; !has_transfer && c < colours + G_N_ELEMENTS(colours);
         c++) {
        if (!member_is(root, "colorspace", "", c->colorspace))
            continue;
        take_colour(video, c);
        has_transfer = member_is(root, "transfer_characteristic", "SDR", c->transfer);
        if (!has_transfer)
            video->colorimetry.transfer = GST_VIDEO_TRANSFER_UNKNOWN;
    }
    json_decref(root);
}

static GstCaps *video_caps(const gw_format *format, const char *name, const char *definition)
{
    bool interlaced = format->interlace != GW_PROGRESSIVE;
    GstVideoInfo video;

    if (!gst_video_info_set_interlaced_format(&video, gst_video_format_from_string(name),
                                              interlaced ? GST_VIDEO_INTERLACE_MODE_INTERLEAVED
                                                         : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE,
                                              format->width, format->height) ||
        !gst_util_fraction_multiply((gint)format->rate.numerator, (gint)format->rate.denominator, 1,
                                    interlaced ? 2 : 1, &video.fps_n, &video.fps_d))
        return NULL;
    if (interlaced)
        GST_VIDEO_INFO_FIELD_ORDER(&video) = format->interlace == GW_INTERLACED_TFF
                                                 ? GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST
                                                 : GST_VIDEO_FIELD_ORDER_BOTTOM_FIELD_FIRST;
    read_colour(definition, &video);
    return gst_video_info_to_caps(&video);
}

static GstCaps *audio_caps(const gw_format *format)
{
    GstCaps *caps = gst_caps_new_simple(
        "audio/x-raw", "format", G_TYPE_STRING, "F32LE", "layout", G_TYPE_STRING, "interleaved",
        "rate", G_TYPE_INT, format->rate.numerator, "channels", G_TYPE_INT, format->channels, NULL);

    if (format->channels > 2) /* A flow does not say where its channels are. */
        gst_caps_set_simple(caps, "channel-mask", GST_TYPE_BITMASK, (guint64)0, NULL);
    return caps;
}

GstCaps *media_caps(const gw_format *format, const char *definition)
{
    if (format->rate.numerator > G_MAXINT || format->rate.denominator > G_MAXINT)
        return NULL;
    if (g_str_equal(format->layout, AUDIO_LAYOUT))
        return format->rate.denominator == 1 ? audio_caps(format) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(format->layout, formats[i].layout))
            return video_caps(format, formats[i].format, definition);
    }
    return NULL;
}

static bool is_hdr(GstVideoTransferFunction transfer)
{
    return transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

/* Decoders mix the parts of colorimetries freely, so only those that tell the rows apart count. */
static const struct colour *nearest_colour(const GstVideoInfo *video)
{
    const GstVideoColorimetry *given = &video->colorimetry;
    GstVideoColorimetry named;

    for (const struct colour *c = colours; c < colours + G_N_ELEMENTS(colours); c++) {
        gst_video_colorimetry_from_string(&named, c->colorimetry);
        if (is_hdr(given->transfer)        ? given->transfer == named.transfer
            : GST_VIDEO_INFO_IS_YUV(video) ? given->matrix == named.matrix
                                           : given->primaries == named.primaries)
            return c;
    }
    return colours;
}

bool media_needs_buffer(const GstCaps *caps)
{
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    GstVideoInfo video;

    return gst_structure_has_name(structure, "video/x-raw") &&
           gst_video_info_from_caps(&video, caps) && GST_VIDEO_INFO_IS_INTERLACED(&video) &&
           GST_VIDEO_INFO_FIELD_ORDER(&video) == GST_VIDEO_FIELD_ORDER_UNKNOWN;
}

static gw_interlace interlace_of(const GstVideoInfo *video, const GstBuffer *first)
{
    GstVideoFieldOrder order = GST_VIDEO_INFO_FIELD_ORDER(video);

    if (!GST_VIDEO_INFO_IS_INTERLACED(video))
        return GW_PROGRESSIVE;
    if (order != GST_VIDEO_FIELD_ORDER_UNKNOWN)
        return order == GST_VIDEO_FIELD_ORDER_TOP_FIELD_FIRST ? GW_INTERLACED_TFF
                                                              : GW_INTERLACED_BFF;
    if (video->interlace_mode == GST_VIDEO_INTERLACE_MODE_MIXED &&
        !GST_BUFFER_FLAG_IS_SET(first, GST_VIDEO_BUFFER_FLAG_INTERLACED))
        return GW_PROGRESSIVE;
    return GST_BUFFER_FLAG_IS_SET(first, GST_VIDEO_BUFFER_FLAG_TFF) ? GW_INTERLACED_TFF
                                                                    : GW_INTERLACED_BFF;
}

static const char *describe_video(const GstCaps *caps, const GstBuffer *first,
                                  gw_definition_config *config)
{
    GstVideoInfo video;

    if (!gst_video_info_from_caps(&video, caps))
        return "they describe no frame";
    if (video.fps_n == 0)
        return "a flow needs a fixed frame rate, which videorate can give it";
    if (video.interlace_mode > GST_VIDEO_INTERLACE_MODE_MIXED)
        return "the two fields must be interleaved in one buffer";

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_str_equal(GST_VIDEO_INFO_NAME(&video), formats[i].format))
            config->format = formats[i].layout;
    }
    config->rate = (gw_rate){ (uint32_t)video.fps_n, (uint32_t)video.fps_d };
    config->width = (uint32_t)video.width;
    config->height = (uint32_t)video.height;
    config->interlace = interlace_of(&video, first);
    config->colorspace = nearest_colour(&video)->colorspace;
    config->transfer = nearest_colour(&video)->transfer;
    return NULL;
}

const char *media_describe(const GstCaps *caps, const GstBuffer *first,
                           gw_definition_config *config)
{
    const GstStructure *structure = gst_caps_get_structure(caps, 0);
    gint rate = 0, channels = 0;

    *config = (gw_definition_config){ .struct_size = sizeof *config };
    if (!gst_structure_has_name(structure, "audio/x-raw"))
        return describe_video(caps, first, config);

    gst_structure_get_int(structure, "rate", &rate);
    gst_structure_get_int(structure, "channels", &channels);
    config->format = AUDIO_LAYOUT;
    config->rate = (gw_rate){ (uint32_t)rate, 1 };
    config->channels = (uint32_t)channels;
    return NULL;
}

void media_init(struct media *media, const gw_format *format, const GstCaps *caps)
{
    *media = (struct media){ .format = *format };
    if (!media_is_audio(media))
        gst_video_info_from_caps(&media->video, caps);
}

bool media_is_laid_out(const struct media *media, const GstVideoMeta *meta)
{
    const gsize *offsets = meta ? meta->offset : media->video.offset;
    const gint *strides = meta ? meta->stride : media->video.stride;

    for (uint32_t i = 0; i < media->format.plane_count; i++) {
        const gw_plane *plane = &media->format.planes[i];
        if (plane->offset != offsets[i] || (gint)plane->stride != strides[i])
            return false;
    }
    return meta || media->format.grain_bytes == media->video.size;
}

bool media_fits(const struct media *media, GstBuffer *buffer)
{
    size_t bytes = gst_buffer_get_size(buffer);
    const GstVideoMeta *meta = gst_buffer_get_video_meta(buffer);

    if (media_is_audio(media))
        return bytes % media->format.grain_bytes == 0;
    if (!meta)
        return bytes >= media->video.size;
    return meta->format == GST_VIDEO_INFO_FORMAT(&media->video) &&
           meta->width >= media->format.width && meta->height >= media->format.height;
}

GstBuffer *media_wrap(const struct media *media, GstMemory *grain)
{
    const gw_format *format = &media->format;
    GstBuffer *buffer = gst_buffer_new();
    gsize offsets[GST_VIDEO_MAX_PLANES] = { 0 };
    gint strides[GST_VIDEO_MAX_PLANES] = { 0 };

    for (uint32_t i = 0; i < format->plane_count; i++) {
        offsets[i] = format->planes[i].offset;
        strides[i] = (gint)format->planes[i].stride;
    }
    gst_buffer_append_memory(buffer, grain);
    gst_buffer_add_video_meta_full(buffer, GST_VIDEO_FRAME_FLAG_NONE,
                                   GST_VIDEO_INFO_FORMAT(&media->video), format->width,
                                   format->height, format->plane_count, offsets, strides);
    return buffer;
}
