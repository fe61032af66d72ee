"""Format the text output. Every line except SUMMARY must match the book byte for byte."""

from geomcli.chapters.formatting import format_fixed, format_scientific, format_shortest, join_sections
from geomcli.chapters.symmetry.experiment import Result


def format_report(result: Result) -> str:
    groups, cloud, layers, free_orbit, field_orbit, _ = result
    sections = [
        [
            f"ρ(a) ρ(b) = ρ(a + b) : {groups.rotations_compose}",
            f"C4 닫힘              : {groups.quarter_turns_closed}",
            f"S3 원소 수, 닫힘     : {groups.permutation_count} {groups.permutations_closed}",
            f"치환 행렬은 직교     : {groups.permutations_orthogonal}",
            f"det F1, det(F1 F2)   : {groups.determinants[0]} {groups.determinants[1]}",
        ],
        [
            f"거리   불변  f(gX) = f(X)       : {cloud.distances_invariant}",
            f"중심   등변  f(gX) = R f(X) + t : {cloud.centroid_equivariant}",
            f"MLP    불변                     : {cloud.mlp_invariant}",
            f"MLP    등변(회전만)             : {cloud.mlp_equivariant}",
        ],
        [
            f"등변  f(PH) = P f(H)      : {layers.equivariant}",
            f"불변  sum f(PH) = sum f(H): {layers.sum_invariant}",
            f"dense 층 등변             : {layers.dense_equivariant}",
            f"파라미터 수  등변 층 = {layers.parameter_count}   dense 층 = {layers.dense_parameter_count}",
        ],
        [
            f"외부장 k = {format_shortest(orbit.field)}:  L(0) = {format_fixed(orbit.angular_momentum[0])}"
            f"  최대 |L(t) - L(0)| = {format_drift(orbit.drift)}"
            for orbit in (free_orbit, field_orbit)
        ],
    ]
    return join_sections(
        "symmetry",
        sections,
        s3_order=groups.permutation_count,
        params_equivariant=layers.parameter_count,
        params_dense=layers.dense_parameter_count,
        L0=format_fixed(free_orbit.angular_momentum[0]),
        drift_symmetric=format_drift(free_orbit.drift).replace(" ", ""),
        drift_broken=format_drift(field_orbit.drift).replace(" ", ""),
    )


def format_drift(drift: float) -> str:
    """Format `drift`, as an upper bound if it is small enough to be platform-dependent rounding error."""
    if drift < 1e-12:
        return "< 1e-12"
    if drift < 1e-9:
        return "< 1e-9"
    if drift < 0.005:
        return format_scientific(drift, 2)
    return format_fixed(drift, 2)
