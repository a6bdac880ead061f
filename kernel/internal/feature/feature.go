// Package feature names what a cell uses, so that each way of computing it can list what it understands.
//
// A feature is a field of the cell's Problem, Family or Rule that is set, or a value of such a field that is an enum,
// as in "sampling: fresh". They are read from the messages themselves. So a new parameter or value is a feature that
// no list has, and no accelerator or exact formula takes it until its list says so.
package feature

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

// Set has a bit for each feature.
type Set uint64

// catalogue has the names of the features in the order of their bits, and the fields that they are read from.
type catalogue struct {
	names                 []string
	problem, family, rule []field
}

var known = func() (c catalogue) {
	c.names = []string{
		"held-out rows", "nonlinear update", "update of spectrum", "several gradients", "fullgrad", "draws", "mean",
	}
	c.problem = c.declareFields(&pb.Problem{}, "experiment", "seed", "d")
	c.family = c.declareFields(&pb.Family{}, "problem", "checkpoints", "measures")
	c.rule = c.declareFields(&pb.Rule{}, "eta")
	return c
}()

// These features lie within a field.
var (
	HeldOutRows      = Named("held-out rows")
	NonlinearUpdate  = Named("nonlinear update")
	UpdateOfSpectrum = Named("update of spectrum")
	SeveralGradients = Named("several gradients")
	FullGradient     = Named("fullgrad")
	Draws            = Named("draws")
	Mean             = Named("mean")
)

var batch = Named("batch")

func (c *catalogue) declare(name string) Set {
	if len(c.names) == 64 {
		panic("a Set has no bit left for " + name)
	}
	c.names = append(c.names, name)
	return 1 << (len(c.names) - 1)
}

// field is one of a message. It has one feature, or if it is an enum one for each value.
type field struct {
	index    int
	isEnum   bool
	features []Set
}

// declareFields declares the features of a message, but for the fields that every cell has or that change no step.
func (c *catalogue) declareFields(m proto.Message, always ...protoreflect.Name) (fields []field) {
	for index, goField := range reflect.VisibleFields(reflect.TypeOf(m).Elem()) {
		name, _, _ := strings.Cut(goField.Tag.Get("json"), ",")
		descriptor := m.ProtoReflect().Descriptor().Fields().ByName(protoreflect.Name(name))
		if descriptor == nil || slices.Contains(always, descriptor.Name()) {
			continue
		}
		f := field{index: index, isEnum: descriptor.Enum() != nil, features: []Set{0}}
		if !f.isEnum {
			f.features[0] = c.declare(name)
		}
		for k := 1; f.isEnum && k < descriptor.Enum().Values().Len(); k++ {
			_, word, _ := strings.Cut(string(descriptor.Enum().Values().Get(k).Name()), "_")
			f.features = append(f.features, c.declare(name+": "+strings.ToLower(word)))
		}
		fields = append(fields, f)
	}
	return fields
}

func used(m proto.Message, fields []field) (s Set) {
	message := reflect.ValueOf(m).Elem()
	for i := 0; message.IsValid() && i < len(fields); i++ {
		f := &fields[i]
		switch v := message.Field(f.index); {
		case v.IsZero():
		case !f.isEnum:
			s |= f.features[0]
		case v.Kind() == reflect.Slice:
			for k := range v.Len() {
				s |= f.features[v.Index(k).Int()]
			}
		default:
			s |= f.features[v.Int()]
		}
	}
	return s
}

// Of returns the features of a checked family and its problem. A batch of one is none.
func Of(f *pb.Family) Set {
	s := used(f.GetProblem(), known.problem) | used(f, known.family)
	if f.GetBatch() == 1 {
		s &^= batch
	}
	s |= HeldOutRows.onlyIf(f.GetProblem().GetData().GetTestRows() > 0)
	if f.GetUpdate() != nil {
		a := program.Analyse(f.GetUpdate())
		s |= NonlinearUpdate.onlyIf(!a.IsLinear())
		// A start in a vector that no gradient reaches is a factor that differs from one coordinate to the next.
		isFactor := a.States[0] != program.Linear || a.States[f.GetUpdate().GetWeights()] != program.Linear
		s |= NonlinearUpdate.onlyIf(f.GetStart() != nil && isFactor)
		s |= UpdateOfSpectrum.onlyIf(a.ReadsSpectrum)
		s |= FullGradient.onlyIf(Uses(f.GetUpdate().GetProgram(), pb.Operation_OPERATION_FULL_GRADIENT))
		s |= Mean.onlyIf(Uses(f.GetUpdate().GetProgram(), pb.Operation_OPERATION_MEAN))
		// A draw that only a measure reads also tells the repeats apart.
		s |= Draws.onlyIf(Uses(cmp.Or(f.GetMeasures().GetUpdate(), f.GetUpdate()).GetProgram(), DrawOperations...))
		s |= SeveralGradients.onlyIf(a.Gradients > 1)
	}
	return s
}

// DrawOperations are those that draw a number, and then those that draw a vector.
var DrawOperations = []pb.Operation{
	pb.Operation_OPERATION_NORMAL, pb.Operation_OPERATION_UNIFORM, pb.Operation_OPERATION_STUDENT,
	pb.Operation_OPERATION_NORMALS, pb.Operation_OPERATION_UNIFORMS, pb.Operation_OPERATION_STUDENTS,
}

// Uses reports whether a program has one of some operations.
func Uses(p *pb.Program, operations ...pb.Operation) bool {
	return slices.ContainsFunc(p.GetInstructions(), func(in *pb.Instruction) bool {
		return slices.Contains(operations, in.GetOperation())
	})
}

// OfRule returns the features of a rule, which may be nil.
func OfRule(r *pb.Rule) Set { return used(r, known.rule) }

func (s Set) onlyIf(condition bool) Set {
	if condition {
		return s
	}
	return 0
}

// Named returns the features of those names.
func Named(features ...string) (s Set) {
	for _, name := range features {
		bit := slices.Index(known.names, name)
		if bit < 0 {
			panic(fmt.Sprintf("there is no feature %q among %q", name, known.names))
		}
		s |= 1 << bit
	}
	return s
}

// Covers reports whether a list has every feature that is used.
func (s Set) Covers(used Set) bool { return used&^s == 0 }

// HasAny reports whether the sets have a feature in common.
func (s Set) HasAny(of Set) bool { return s&of != 0 }

func (s Set) String() string {
	var listed []string
	for bit, name := range known.names {
		if s.HasAny(1 << bit) {
			listed = append(listed, name)
		}
	}
	return strings.Join(listed, ", ")
}

// These are the lists that several others start from.
var (
	// GaussianProblems are drawn from a model with Gaussian inputs, and SyntheticProblems with any law.
	GaussianProblems = Named("spectrum", "noise_sd", "prior_sd", "wstar", "test_spectrum", "latent") |
		Named("laws: gaussian", "kurtosis")
	SyntheticProblems = GaussianProblems | NoiseWords |
		Named("laws: rademacher", "laws: uniform", "laws: laplace", "laws: ternary")
	// NoiseWords are the other laws of label noise that have the mean 0 and the variance 1.
	NoiseWords = Named("noise_law: rademacher", "noise_law: uniform", "noise_law: laplace")
	// Problems may also have a training set, or come from a data file.
	Problems = SyntheticProblems | Named("n", "data") | HeldOutRows
	// Samplings only choose which samples a step gets.
	Samplings = Named("sampling: replacement", "sampling: reshuffle", "sampling: shuffle_once", "sampling: cyclic",
		"sampling: fresh")
	// BuiltInRule is all that the built-in rule can be given.
	BuiltInRule = Named("alpha", "beta", "ridge", "batch", "schedule", "average")
	// LinearMethods are that rule, and the linear updates that treat all coordinates alike.
	LinearMethods = BuiltInRule | Named("update")
)
