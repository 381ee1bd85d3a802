# Add each pytest file as tests/programs/test_NAME.py, and modules that they share to EXTRA_DIST.
# They find the programs in $BJD_BUILD and the MPI launcher in $MPIEXEC.
program_tests =
program_tests += tests/programs/test_bench.py tests/programs/test_corrections.py
program_tests += tests/programs/test_method.py tests/programs/test_two_sided.py
program_tests += tests/programs/test_checkpoint.py tests/programs/test_partition.py
program_tests += tests/programs/test_files.py tests/programs/test_matrices.py
program_tests += tests/programs/test_models.py tests/programs/test_program.py
program_tests += tests/programs/test_inverse.py tests/programs/test_spectra.py
program_tests += tests/programs/test_nonnormal.py tests/programs/test_arnoldi.py
program_tests += tests/programs/test_few_pairs.py
program_tests += tests/programs/test_layers.py tests/programs/test_outputs.py
program_tests += tests/programs/test_choices.py tests/programs/test_default_end.py
program_tests += tests/programs/test_pencils.py tests/programs/test_finite_elements.py
program_tests += tests/programs/test_vibration.py tests/programs/test_buckling.py
program_tests += tests/programs/test_damping.py tests/programs/test_effective_masses.py
program_tests += tests/programs/test_vibration_page.py tests/programs/test_stiffness.py
program_tests += tests/programs/test_options_files.py tests/programs/test_unchecked.py
program_tests += tests/programs/test_interval.py tests/programs/test_density.py
program_tests += tests/programs/test_fixed.py tests/programs/test_foreign_files.py
program_tests += tests/programs/test_tables.py tests/programs/test_packaging.py
program_tests += tests/programs/test_machines.py tests/programs/test_messages.py
program_tests += tests/programs/test_orders.py tests/programs/test_units.py
program_tests += tests/programs/test_stability.py

TESTS += $(program_tests)
EXTRA_DIST += $(program_tests)
EXTRA_DIST += tests/programs/conftest.py tests/programs/binary_files.py
EXTRA_DIST += tests/programs/choice_matrices.py tests/programs/choice_problems.py
EXTRA_DIST += tests/programs/version1.checkpoint tests/programs/version2.checkpoint
EXTRA_DIST += tests/programs/finite_elements.py
