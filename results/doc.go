// Package results keeps a sweep's results in its output folder and turns them into tables and a report.
//
// A [Store] holds the latest resolved sweep and, for every cell and dataset ever computed there,
// exact values and nodes of the tree over repeats. What is still to do is derived from those
// records by [Store.Pending], so no second record can disagree with them. [Store.Commit] makes
// results durable. [Store.Rows] yields one table, [Store.Export] writes it as CSV, and [Store.Publish] writes them all.
// [Merge] joins the folders of parts, and [Repair] salvages a damaged store.
//
// This package only joins its internal ones: store keeps the records, in a file that pages has checked;
// plan decides what is still to compute; tables makes rows of the records; report draws the rows;
// and folder knows which files are ours to replace.
package results
