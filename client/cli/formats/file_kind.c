#include "client/cli/formats/file_kind.h"

#include "proto/checked.h"

static const struct {
    FileKind kind;
    const char *extensions;
} kinds[] = {
    {FILE_RAW, "bin raw"},
    {FILE_NPY, "npy"},
    {FILE_NPZ, "npz"},
    {FILE_CSV, "csv"},
    {FILE_TSV, "tsv"},
    {FILE_TEXT, "txt"},
    {FILE_FOREIGN, "json jsonl xml html yaml yml toml pdf xls xlsx ods "
                   "gz bz2 xz zst zip tar 7z "
                   "h5 hdf5 nc mat fits parquet feather arrow sqlite mtx "
                   "pkl pickle pt pth safetensors gguf onnx "
                   "png jpg jpeg gif tif tiff bmp webp exr pbm pgm ppm pfm dcm nii "
                   "wav aiff flac ogg mp3 mp4 avi mkv mov"},
};

FileKind file_kind_of_name(const char *path)
{
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(kinds); i++)
        for (const char *next = kinds[i].extensions; *next; next += strspn(next, " ")) {
            Text extension = {next, strcspn(next, " ")};
            if (text_is_ignoring_case(extension, dot + 1))
                return kinds[i].kind;
            next += extension.length;
        }
    return FILE_UNKNOWN;
}

#define SIGNATURE(offset, bytes, format)                                                           \
    {                                                                                              \
        offset, {bytes, sizeof(bytes) - 1}, format                                                 \
    }

/* Each has at least four bytes, so that raw elements seldom start with one by chance. */
static const struct {
    size_t offset;
    Text bytes;
    const char *format;
} signatures[] = {
    SIGNATURE(0, "\x89PNG\r\n\x1a\n", "a PNG image"),
    SIGNATURE(0, "\xff\xd8\xff\xe0", "a JPEG image"),
    SIGNATURE(0, "\xff\xd8\xff\xe1", "a JPEG image"),
    SIGNATURE(0, "\xff\xd8\xff\xdb", "a JPEG image"),
    SIGNATURE(0, "GIF87a", "a GIF image"),
    SIGNATURE(0, "GIF89a", "a GIF image"),
    SIGNATURE(0, "II*\0", "a TIFF image"),
    SIGNATURE(0, "MM\0*", "a TIFF image"),
    SIGNATURE(8, "WEBPVP8", "a WebP image"),
    SIGNATURE(128, "DICM", "a DICOM image"),
    SIGNATURE(8, "WAVE", "a WAV sound"),
    SIGNATURE(8, "AIFF", "an AIFF sound"),
    SIGNATURE(0, "fLaC", "a FLAC sound"),
    SIGNATURE(0, "OggS\0", "an Ogg stream"),
    SIGNATURE(4, "ftyp", "an MP4 video"),
    SIGNATURE(0, "\x1f\x8b\x08\x00", "compressed with gzip"),
    SIGNATURE(0, "\x1f\x8b\x08\x08", "compressed with gzip"),
    SIGNATURE(4, "1AY&SY", "compressed with bzip2"),
    SIGNATURE(0, "\3757zXZ\0", "compressed with xz"),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "compressed with zstd"),
    SIGNATURE(0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive"),
    SIGNATURE(257, "ustar", "a tar archive"),
    SIGNATURE(0, "\x89HDF\r\n\x1a\n", "an HDF5 file"),
    SIGNATURE(0, "CDF\1", "a NetCDF file"),
    SIGNATURE(0, "CDF\2", "a NetCDF file"),
    SIGNATURE(0, "MATLAB ", "a MATLAB file"),
    SIGNATURE(0, "SIMPLE  =", "a FITS file"),
    SIGNATURE(0, "PAR1\x15", "a Parquet file"),
    SIGNATURE(0, "ARROW1", "an Arrow file"),
    SIGNATURE(0, "GGUF", "a GGUF file"),
    SIGNATURE(0, "SQLite format 3", "an SQLite database"),
    SIGNATURE(0, "%%MatrixMarket", "a Matrix Market file"),
    SIGNATURE(0, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "an Excel or other Office file"),
    SIGNATURE(0, "%PDF-", "a PDF document"),
    SIGNATURE(0, "<?xml", "an XML document"),
};

const char *foreign_format_of(Text contents)
{
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        Text bytes = signatures[i].bytes;
        if (range_fits(signatures[i].offset, bytes.length, contents.length) &&
            memcmp(contents.chars + signatures[i].offset, bytes.chars, bytes.length) == 0)
            return signatures[i].format;
    }
    return NULL;
}
