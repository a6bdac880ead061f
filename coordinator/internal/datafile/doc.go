// Package datafile reads a table of real inputs as people save it, and scales it. See [Load].
//
// A file is LIBSVM (libsvm.go) or delimited text. For the latter, the first rows decide the delimiter
// (records.go) and where the titles and the header end (layout.go), the first telling number decides
// the decimal mark (number.go), and then all rows are read (table.go). What could be read in two ways
// is refused, with the line and the fix.
package datafile
