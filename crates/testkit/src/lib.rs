//! Mock servers, clients and a gateway harness for tests.
