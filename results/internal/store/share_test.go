package store

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/sgdsweep/sgdsweep/proto/program"
	pb "github.com/sgdsweep/sgdsweep/proto/sgdsweep/v1"
)

func TestADecodedSweepHasOneCopyOfEachInstruction(t *testing.T) {
	sweep := &pb.Sweep{Repeats: 3, Labels: []string{"a", "b"}}
	for k := range 50 {
		var b program.Builder
		sum := b.Apply(pb.Operation_OPERATION_ADD, b.Input(0), b.Constant(float64(k+1)))
		sweep.Families = append(sweep.Families, &pb.Family{Schedule: b.Program(sum)})
	}
	content, err := proto.Marshal(sweep)
	if err != nil {
		t.Fatal(err)
	}
	decoded, err := decodeSweep(content)
	if err != nil || !proto.Equal(decoded, sweep) {
		t.Fatalf("got %v, %v", decoded, err)
	}
	copies := map[*pb.Instruction]bool{}
	for _, f := range decoded.GetFamilies() {
		for _, in := range f.GetSchedule().GetInstructions() {
			copies[in] = true
		}
	}
	if len(copies) != 52 {
		t.Errorf("50 constants, a step and a sum have %d copies", len(copies))
	}
	if _, err := decodeSweep(content[:len(content)-1]); err == nil {
		t.Error("a sweep that was cut short is accepted")
	}
}
