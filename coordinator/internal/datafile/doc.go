// Package datafile reads a table of real inputs as people save it, and scales it. [Load] takes three steps:
// [Read] gives the chosen columns as they are, [Table.Fit] measures them, and [Scaling.Apply] scales them.
//
// Once unpacked (format.go), a file is a NumPy matrix (npy.go), LIBSVM (libsvm.go) or delimited text, which is
// also what ARFF has below its declarations (arff.go). In such text, the first rows decide the delimiter
// (records.go) and where the titles and the header end (layout.go, header.go), the first telling number decides the
// decimal mark (number.go), and then the chosen columns (columns.go) of all rows are read (table.go). An [Account]
// says what was read and left out, and warns of what could be read another way (doubts.go).
package datafile
