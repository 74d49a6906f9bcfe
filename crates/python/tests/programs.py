"""Small StableHLO programs, and a way to run Python in a process of its own."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent


def unary(op, of):
    return f"func.func @main(%x: tensor<{of}>) -> tensor<{of}> {{\n%y = {op} : tensor<{of}>\nreturn %y : tensor<{of}>\n}}"


def identity(of):
    return f"func.func @main(%x: tensor<{of}>) -> tensor<{of}> {{ return %x : tensor<{of}> }}"


def double(of):
    return unary("stablehlo.add %x, %x", of)


# Takes as many steps of a random generator as it is told, which nothing can work out faster. -1 means for ever.
LOOP = """
func.func @main(%steps: tensor<i64>) -> tensor<i64> {
  %zero = stablehlo.constant dense<0> : tensor<i64>
  %one = stablehlo.constant dense<1> : tensor<i64>
  %five = stablehlo.constant dense<5> : tensor<i64>
  %end:2 = stablehlo.while(%step = %zero, %state = %one) : tensor<i64>, tensor<i64>
  cond {
    %goes_on = stablehlo.compare NE, %step, %steps : (tensor<i64>, tensor<i64>) -> tensor<i1>
    stablehlo.return %goes_on : tensor<i1>
  } do {
    %next_step = stablehlo.add %step, %one : tensor<i64>
    %next_state = stablehlo.multiply %state, %five : tensor<i64>
    stablehlo.return %next_step, %next_state : tensor<i64>, tensor<i64>
  }
  return %end#1 : tensor<i64>
}
"""

HOST_CALL = """
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %y = stablehlo.custom_call @ask(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
"""


def in_new_process(code):
    """What the code prints. It can import this module."""
    prelude = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
    done = subprocess.run([sys.executable, "-c", prelude + dedent(code)], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout
