// Package kernel is the numerics of sgdsweep: numbers in, numbers out, with no files, sockets or clocks.
//
// [Prepare] draws a dataset, and [Dataset.Run] computes a task on it. What comes back is nodes of one
// fixed tree over the repeats, which [Join] combines and [RiskCurve] and [MixingCurve] turn into
// estimates. [FamilyID] and [RuleID] name a cell, and [Estimate] prices it for the scheduler.
//
// Every result is the same to the bit on each path that [UsePath] can select, and depends on nothing
// but the cell, the dataset and the repeats it covers.
package kernel
